import { render } from 'preact';
import { takeTokenFromLink } from './data/session.js';
import { App } from './shell/app.js';

takeTokenFromLink();
addEventListener('hashchange', takeTokenFromLink);
render(<App />, document.body);
