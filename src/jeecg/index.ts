export { fromJeecg } from './import-routes.js';
export { jeecgProfile } from './profile.js';
