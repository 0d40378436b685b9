// What the harness and its instances both know.

/** Every password in a document begins with this, and nothing else has it. */
export const SECRET_MARK = 'hush~';
export const passwordOf = (writeId) => `${SECRET_MARK}${writeId}`;
export const SECRET_KEY = Buffer.alloc(32, 7);

export const TOKENS = { ann: 'the-token-of-ann-who-asks', bob: 'the-token-of-bob-who-decides' };

export const WEBHOOK_DOCUMENTS = ['prices', 'settings'];
export const WEBHOOK_SECRET = `whsec_${Buffer.alloc(32, 9).toString('base64')}`;
