import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { linkTo } from './place.js';

/** The address of a document's page, or of one of its tabs. */
export type DocumentLink = (key: string, tab?: string, revisionId?: string) => string;

/** A console that has views of its own for its documents gives their addresses here. */
export const DocumentLinks = createContext<DocumentLink>((key, tab, revision) =>
  linkTo('documents', { key, tab, revision }),
);

export const useDocumentLink = (): DocumentLink => useContext(DocumentLinks);
