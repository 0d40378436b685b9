// Rows and messages in the form that JeecgBoot's system service writes them.
export const KEY = 'sys:cache:cloud:gateway_routes';
export const TOPIC = 'jeecg_redis_topic';

export const path = (...args: string[]) => ({ args, name: 'Path' });

export const filter = (name: string, args: Record<string, unknown>) => ({
  args: Object.entries(args).map(([key, value]) => ({ key, value })),
  name,
  title: '过滤器',
});

/** A row from `/<routerId>/**` to `lb://blue`. Lists become JSON text, as in the database. */
export function row(routerId: string, more: Record<string, unknown> = {}) {
  const { predicates = [path(`/${routerId}/**`)], filters = [], ...rest } = more;
  const column = (value: unknown) => (Array.isArray(value) ? JSON.stringify(value) : value);
  return {
    createBy: 'admin',
    createTime: '2026-03-04 05:06:07',
    delFlag: 0,
    filters: column(filters),
    id: '2029000000000000001',
    name: `路由 ${routerId}`,
    predicates: column(predicates),
    routerId,
    status: 1,
    uri: 'lb://blue',
    ...rest,
  };
}

export const stored = (rows: unknown[]) => JSON.stringify(JSON.stringify(rows));

/** The two shapes of a message: up to JeecgBoot 3.9.2, and from 3.9.3. */
export const wrapped = (fields: object) => JSON.stringify(['org.jeecg.common.base.BaseMap', fields]);
export const classed = (fields: object) => JSON.stringify({ '@class': 'org.jeecg.common.base.BaseMap', ...fields });
