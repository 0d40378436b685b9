import fc from 'fast-check';
import { jsonCodec } from '../codecs/json.js';
import { Settings } from '../settings/settings.js';
import { MessageFormat } from './message-format.js';

const format = new MessageFormat(new Settings({ redis: 'redis://localhost', app: 'shop' }));
const FOREIGN = '1|0|other|shop:x|||8-8:e:d|9-9:e:d';

function onTheWire(name: string, payload: object) {
  const { before, after } = format.encode(name, payload, { id: 'a"b', to: 'shop:*' });
  return `${before}1-1:e:d|1-2:e:d${after}`;
}

test.each([
  ['plain', { n: 1 }],
  ['empty', {}],
  ['numbered', { 1: 'one' }],
  ['nested', { inner: { n: 1, _broadcast: FOREIGN } }],
  ['quoted', { text: `,"_broadcast":"${FOREIGN}"}` }],
])('of the unwanted message "%s" only the name and the envelope are read', (name, payload) => {
  const text = onTheWire(name, payload);
  expect(format.decode(text, () => true).payload).toEqual(payload);
  expect(format.decode(text, () => false)).toEqual({ ...format.decode(text), payload: {} });
});

test.each([
  onTheWire('a "quoted" name', { n: 1 }),
  JSON.stringify({ handlerName: 'numbered', 1: 'comes before the name', _broadcast: FOREIGN }),
  JSON.stringify({ handlerName: 'bare', inner: { n: 1, _broadcast: FOREIGN } }),
  JSON.stringify({ handlerName: 'bare', inner: { n: 1, _broadcast: FOREIGN }, last: 'text' }),
])('%s is decoded whole, wanted or not', (text) => {
  expect(format.decode(text, () => false)).toEqual(format.decode(text));
});

/** On Node 24.16, JSON.parse itself takes the key `\"` for the key `\\`, once it has seen that one in the same place. */
const confusesKeys = ['{"probe":1,"\\\\":1}', '{"probe":1,"\\"":1}'].every((text) => '\\' in JSON.parse(text));

test('with the default codec, a message is written and read as by any codec of JSON', () => {
  const plain = new MessageFormat(new Settings({ redis: 'redis://localhost', app: 'shop', codec: { ...jsonCodec } }));
  const awkward = fc.constantFrom('"', '\\', ',', '}', '\n', '__proto__', '7', ',"_broadcast":"', '欧');
  const text = fc.oneof(awkward, fc.string({ minLength: 1 }));
  const key = text.filter((name) => !(confusesKeys && name.endsWith('\\')));
  const payloads = fc.dictionary(key, fc.oneof(text, fc.jsonValue(), fc.record({ _broadcast: text })));
  const property = fc.property(text, payloads, (name, payload) => {
    const wire = onTheWire(name, payload);
    const { handlerName, _broadcast, ...members } = JSON.parse(wire);
    expect([handlerName, members]).toEqual([name, JSON.parse(JSON.stringify(payload))]);
    expect(_broadcast).toMatch(/^1\|0\|a%22b\|.*\|1-2:e:d$/);
    expect(format.decode(wire)).toEqual(plain.decode(wire));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('only an id that has just been made has a serial', () => {
  const { id, serial } = format.encode('name', {}, {});
  expect([id.split('-')[1], format.encode('name', {}, { id }).serial]).toEqual([serial.toString(36), undefined]);
});
