import { startUpstream } from '../support/http.js';
import { startProxy, to } from './gateway.js';

it('proxies a request and its body', async () => {
  const proxy = await startProxy([
    to(await startUpstream('a'), { predicates: ['Path=/a/**'], filters: ['StripPrefix=1'] }),
  ]);
  expect((await proxy.send('/a/b?c')).json).toMatchObject({ path: '/b?c' });
  expect((await proxy.send('/a/b', { method: 'POST', body: 'hi' })).json).toMatchObject({ body: 'hi' });
  expect((await proxy.send('/b')).status).toBe(404);
});
