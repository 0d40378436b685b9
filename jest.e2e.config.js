import config, { END_TO_END } from './jest.config.js';

export default { ...config, roots: END_TO_END, testPathIgnorePatterns: [] };
