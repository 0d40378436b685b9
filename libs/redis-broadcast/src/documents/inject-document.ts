import { Inject } from '@nestjs/common';

/** The injection token of the document that `forFeature` opened under `key`. */
export const getDocumentToken = (key: string): string => `LiveDocument(${key})`;

/** Injects the `LiveDocument` that `forFeature` opened under `key`. */
export const InjectDocument = (key: string): PropertyDecorator & ParameterDecorator => Inject(getDocumentToken(key));
