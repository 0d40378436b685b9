import { toTrial } from './trial.js';

const trial = (url: string, ...headers: string[]) => toTrial({ method: 'GET', url, headers });

test.each([
  [' /a/../b?c#d ', undefined, '/a/../b?c'],
  ['a.test:8080?x', 'a.test:8080', '/?x'],
  ['https://me:secret@A.test:443//x', 'a.test', '//x'],
  ['wss://商店.test', 'xn--czrs0t.test', '/'],
])('%s has the Host that a client would send, and its path as typed', (url, host, path) => {
  expect(trial(url)).toEqual({ method: 'GET', path, headers: { host } });
});

test.each(['', 'http://', 'http://a b/c'])('"%s" is refused', (url) => expect(() => trial(url)).toThrow('not a URL'));

test('headers may repeat, and replace the host', () => {
  const { headers } = trial('a.test', 'X-A: 1', '', 'x-a:2:3', 'Host: b.test');
  expect(headers).toEqual({ host: ['b.test'], 'x-a': ['1', '2:3'] });
  expect(() => trial('/', 'X-A=1')).toThrow('Name: value');
});
