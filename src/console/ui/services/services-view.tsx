import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import {
  Await,
  Badge,
  counted,
  DocumentPage,
  Empty,
  Grid,
  isRecord,
  linkTo,
  type Place,
  type Searchable,
  SearchList,
} from '#admin/console';
import { serviceOf } from '../../../admin/clients/route-line.js';
import { useLive } from '../data/live.js';
import type { RouteRow } from '../data/route-rows.js';

const EXAMPLE = '# orders:\n#   - http://10.0.0.5:8080\n';

interface Service extends Searchable {
  id: string;
  /** Nothing if the service document lacks it. */
  addresses?: string[];
  routes: RouteRow[];
}

/** The listed services, and those that a route names although they are not listed. Names match in any letter case. */
function gather(stored: unknown, rows: RouteRow[]): Service[] {
  const all = new Map<string, Omit<Service, 'words'>>();
  const named = (id: string): Omit<Service, 'words'> => {
    const service = all.get(id.toLowerCase()) ?? { id, routes: [] };
    all.set(id.toLowerCase(), service);
    return service;
  };
  for (const [name, addresses] of Object.entries(isRecord(stored) ? stored : {}))
    (named(name).addresses ??= []).push(...[addresses].flat().map(String));
  for (const row of rows) {
    const name = serviceOf(row.uri);
    if (name) named(name).routes.push(row);
  }
  return [...all.values()]
    .map((service) => ({ ...service, words: [service.id, service.addresses].join('\n').toLowerCase() }))
    .sort((a, b) => a.id.localeCompare(b.id));
}

function UsedBy({ service: { id, routes } }: { service: Service }): VNode {
  const stored = routes.filter(({ isDiscovered }) => !isDiscovered).length;
  const users = [stored > 0 && counted(stored, 'route'), stored < routes.length && 'Discovery'].filter(Boolean);
  return users.length > 0 ? <a href={linkTo('routes', { q: `lb: //${id}` })}>{users.join(', ')}</a> : <>No route</>;
}

function ServiceList({ services, query }: { services: unknown; query?: string }): VNode {
  const { rows } = useLive();
  const list = useMemo(() => gather(services, rows ?? []), [services, rows]);
  if (list.length === 0) {
    return (
      <Empty icon="services" title="No services yet">
        <p>
          List a service's addresses here, and a route can balance over them with <code>uri: lb://name</code>.
        </p>
      </Empty>
    );
  }
  return (
    <SearchList rows={list} query={query} noun="service" placeholder="Search by name or address">
      {(page) => (
        <Grid label="Services" class="services" columns={['Service', 'Addresses', 'Used by']}>
          {page.map((service) => (
            <tr key={service.id}>
              <th scope="row">{service.id}</th>
              <td>
                <div class="chips">
                  {!service.addresses && <Badge tone="warn">Not listed: 503, unless Nacos has it</Badge>}
                  {service.addresses?.length === 0 && <Badge tone="warn">None, so requests get 503</Badge>}
                  {service.addresses?.map((address) => (
                    <code title={address}>{address}</code>
                  ))}
                </div>
              </td>
              <td class="muted">{rows && <UsedBy service={service} />}</td>
            </tr>
          ))}
        </Grid>
      )}
    </SearchList>
  );
}

export function ServicesView(place: Place): VNode {
  const { status } = useLive();
  if (!status.data) return <Await loaded={status} what="the services" children={() => null} />;
  return (
    <DocumentPage
      documentKey={status.data.keys.services}
      place={place}
      title="Services"
      name="the services"
      action="Edit services"
      label="Services (YAML)"
      example={EXAMPLE}
      isDeletable={false}
      isUniform
    >
      {(stored) => <ServiceList services={stored?.value} query={place.params.q} />}
    </DocumentPage>
  );
}
