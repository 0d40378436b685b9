// A bundle's packages are in no user's lockfile, so each bundle lists them: for scanners, and with their licences.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

/** The files that left code in some of a build's outputs. esbuild also reads files that it then drops whole. */
export const bundledFiles = (outputs) =>
  outputs.flatMap(({ inputs }) => Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0));

/** Writes the SBOM and the licence notices of a bundle that was made of these files. */
export function writeInventory(bundleFolder, files) {
  const folders = new Set(files.flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []));
  // One version of a package may be installed in several places.
  const byPurl = new Map([...folders].map(readPackage).map((one) => [one.purl, one]));
  const packages = [...byPurl.keys()].sort().map((purl) => byPurl.get(purl));
  writeFileSync(join(bundleFolder, 'sbom.cdx.json'), `${JSON.stringify(sbom(bundleFolder, packages), null, 2)}\n`);
  writeFileSync(join(bundleFolder, 'THIRD-PARTY-NOTICES.txt'), packages.map(notice).join(`\n${'-'.repeat(80)}\n\n`));
}

function readPackage(folder) {
  const { name, version, ...manifest } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const license = manifest.license ?? manifest.licenses?.map(({ type }) => type).join(' OR ');
  if (typeof license !== 'string') throw new Error(`${name} names no licence, so it cannot be bundled.`);
  return { folder, name, version, license, purl: `pkg:npm/${name.replace('@', '%40')}@${encodeURIComponent(version)}` };
}

const component = ({ name, version, license, purl }) => ({
  type: 'library',
  'bom-ref': purl,
  name,
  version,
  purl,
  licenses: [license.includes(' ') ? { expression: license } : { license: { id: license } }],
});

/** CycloneDX 1.6. It has no time or serial number, so that the same sources give the same package. */
function sbom(bundleFolder, packages) {
  const own = readPackage('.');
  return {
    $schema: 'http://cyclonedx.org/schema/bom-1.6.schema.json',
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: { ...component(own), description: `The ${basename(bundleFolder)} bundle` } },
    components: packages.map(component),
    dependencies: [{ ref: own.purl, dependsOn: packages.map(({ purl }) => purl) }],
  };
}

function notice({ folder, name, version, license }) {
  const texts = readdirSync(folder)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  return `${[`${name} ${version} (${license})`, ...texts].join('\n\n')}\n`;
}
