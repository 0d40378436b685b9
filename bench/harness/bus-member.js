// One process on a bus. The argument is the peer's file.
import assert from 'node:assert/strict';
import { answer } from './process.js';

const NAME = 'priceChanged';
const IN_FLIGHT = 100;
/** Makes a payload about 200 bytes of JSON. */
const FIELDS = { sku: 'A-1042', region: 'eu-west', price: 19.99, note: 'x'.repeat(130) };

const bus = await import(`../peers/buses/${process.argv[2]}`);
let publish;
let count = 0;
let awaited;

function receive({ n, note }) {
  if (n !== count++ || note !== FIELDS.note) {
    console.error(`Message ${count - 1} is lost, out of order or damaged.`);
    process.exit(1);
  }
  if (count === awaited?.total) awaited.resolve();
}

answer({
  subscribe: (url) => bus.subscribe(url, NAME, receive),
  async connect(url) {
    publish = await bus.publisher(url, NAME);
  },
  async publishUpTo(total) {
    const send = async () => {
      while (count < total) await publish({ n: count++, ...FIELDS });
    };
    await Promise.all(Array.from({ length: IN_FLIGHT }, send));
  },
  async receiveUpTo(total) {
    if (count < total) await new Promise((resolve) => (awaited = { total, resolve }));
    assert.equal(count, total);
  },
});
