/** Turns a flat message into the text on the wire, and back. Strings must pass through `encode` as JSON has them. */
export interface MessageCodec {
  encode(message: Record<string, unknown>): string;
  decode(text: string): unknown;
}

/** Turns a document's value into the text in its key, and back. */
export interface DocumentCodec {
  encode(value: unknown): string;
  decode(text: string): unknown;
}
