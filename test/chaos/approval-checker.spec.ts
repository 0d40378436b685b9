import { checkApprovals } from './approval-checker.js';

const PRICES = { password: 'hush~initial', passwordBy: 'initial' };
const REVISION = { by: 'ann (::1)', approvedBy: 'bob (::1)', reason: 'p' };
const proposed = (approvals, change = {}) => ({ proposals: [{ id: 'p', approvals, statuses: [], ...change }] });
const given = (fields, leaks = []) => ({ lives: [{ name: 'x', prices: [{ ...PRICES, ...fields }], leaks }] });
const stored = { finalPrices: { ...PRICES, p: true } };
const clean = { lossy: false, proposals: [], earlierFields: [], lives: [], finalPrices: PRICES, revisions: [REVISION] };

test.each([
  [{ ...proposed(['refused', 'made']), ...given({ p: true }), ...stored }, undefined],
  [{ ...proposed(['in doubt']), ...stored }, undefined],
  [{ ...proposed([]), ...given({ p: true }) }, /given p with no approval/],
  [{ ...proposed(['refused']), ...stored }, /stored with no approval/],
  [{ ...proposed(['made', 'made']), ...stored }, /approved 2 times/],
  [{ ...proposed(['made'], { wasRejected: true }), ...stored }, /after its rejection/],
  [proposed(['made']), /approved and lost/],
  [{ ...proposed(['made']), lossy: true }, undefined],
  [proposed([], { statuses: [500] }), /with 500/],
  [{ revisions: [REVISION, REVISION], lossy: true }, /made twice/],
  [{ revisions: [{ ...REVISION, approvedBy: 'ann (::1)' }] }, /approved by ann/],
  [given({ password: '********' }), /as the password of initial/],
  [given({}, ['in its log']), /secret in clear/],
])('a round with %j gives %s', (change, violation) => {
  expect(checkApprovals({ ...clean, ...change })).toEqual(violation ? [expect.stringMatching(violation)] : []);
});
