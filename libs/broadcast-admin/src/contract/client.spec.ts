import { AdminClient, Connection } from './client.js';

test('a call that may have changed a document is in doubt if its answer is lost, and no other is', async () => {
  const admin = new AdminClient(new Connection(() => Promise.reject(new Error('The connection closed.'))));
  const document = admin.document('prices');
  const calls = [
    admin.requests.approve('r1'),
    document.promote(),
    document.abort(),
    document.refresh(),
    document.read(),
  ];
  const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));
  expect(errors.map(({ problem }) => problem.inDoubt)).toEqual([true, true, true, false, false]);
});
