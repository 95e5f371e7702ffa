// Ajv is the judge here, with a class for each draft. The code under test uses another validator.
import Ajv7 from 'ajv';
import Ajv4 from 'ajv-draft-04';
import Ajv2019 from 'ajv/dist/2019';
import Ajv2020 from 'ajv/dist/2020';
import fc from 'fast-check';
import { z } from 'zod';
import { legalSchema } from '../../activities/mcp/schemas';
import { compileTool } from '../../src/agent/compile-tool';
import { withOwnKeys } from '../../src/agent/json-schema/top-level';
import { validatorOf } from '../../src/agent/json-schema/validate';
import { inputSchema } from '../../src/agent/schemas';
import { schemaProblems } from '../../src/testing/model/schema-rules';

const RUNS = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 12) };
const options = { strict: false, validateFormats: false, code: { optimize: false } };
const unchecked = { ...options, validateSchema: false };
const modern = new Ajv2020(options);
const DRAFTS = {
  4: [new Ajv4(unchecked), 'http://json-schema.org/draft-04/schema#', 'definitions'],
  7: [new Ajv7(unchecked), 'http://json-schema.org/draft-07/schema#', 'definitions'],
  2019: [new Ajv2019(unchecked), 'https://json-schema.org/draft/2019-09/schema', '$defs'],
  2020: [modern, 'https://json-schema.org/draft/2020-12/schema', '$defs'],
};

const object = (properties, more) => ({ type: 'object', properties, ...more });
const some = (item, minLength = 1) => fc.array(item, { minLength, maxLength: 2 });
const key = fc.constantFrom('a', 'b', 'id', 'items');
const keys = fc.uniqueArray(key, { minLength: 1, maxLength: 2 });
const fields = (item) => fc.dictionary(key, item, { maxKeys: 3, noNullPrototype: true });
const scalar = fc.constantFrom(null, true, -1, 0, 1, 1.5, '', 'Ä', 'ab');
const { value } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 2 }, scalar, scalar, some(tie('value'), 0), fields(tie('value'))),
}));
const inputs = fc.array(fields(value), { minLength: 60, maxLength: 60 });

function schemas(draft) {
  const [, $schema, defs] = DRAFTS[draft];
  const plain = fc.constantFrom(
    { type: 'string' },
    { type: 'string', pattern: '^\\p{Lu}', format: 'uri-reference' },
    { type: 'integer', nullable: true },
    { type: ['string', 'number', 'boolean'] },
    { enum: [0, 'ab', null] },
    draft === '4'
      ? { type: 'number', minimum: 0, exclusiveMinimum: true }
      : { type: 'number', exclusiveMinimum: 0 },
    draft === '4' ? { maximum: 1, exclusiveMaximum: false } : { maximum: 1 },
  );
  const objectOf = (inner) =>
    fc.record(
      {
        type: fc.constant('object'),
        properties: fields(inner),
        required: keys,
        additionalProperties: fc.oneof(fc.boolean(), inner),
        [Number(draft) > 7 ? 'dependentRequired' : 'dependencies']: fc.constant({ a: ['b'] }),
      },
      { requiredKeys: ['type', 'properties'], noNullPrototype: true },
    );
  const combined = (inner) =>
    fc
      .tuple(fc.constantFrom('anyOf', 'oneOf', 'allOf'), some(inner))
      .map(([keyword, list]) => ({ [keyword]: list }));
  const nested = (leaf) =>
    fc.letrec((tie) => ({
      schema: fc.oneof(
        { maxDepth: 2 },
        leaf,
        objectOf(tie('schema')),
        combined(tie('schema')),
        tie('schema').map((not) => ({ not })),
        tie('schema').map((items) => ({ type: 'array', items })),
        fc
          .tuple(some(tie('schema')), fc.boolean())
          .map(([members, rest]) =>
            draft === '2020'
              ? { type: 'array', prefixItems: members, items: rest }
              : { type: 'array', items: members, additionalItems: rest },
          ),
      ),
    })).schema;
  const refs = fc.constantFrom({ $ref: '#' }, { $ref: `#/${defs}/a~1b` }, { $ref: `#/${defs}/list/items` });
  const inner = nested(fc.oneof(plain, plain, refs));
  const choice = fc.oneof(
    objectOf(inner),
    keys.map((required) => ({ required })),
  );
  const top = fc.oneof(
    objectOf(inner),
    combined(objectOf(inner)),
    fc.tuple(objectOf(inner), combined(choice)).map(([base, union]) => ({ ...base, ...union })),
  );
  return fc.tuple(top, nested(plain), plain).map(([root, first, items]) => ({
    $schema,
    ...root,
    [defs]: { 'a/b': first, list: { type: 'array', items } },
  }));
}

const passes = (check, input) => {
  try {
    check(input);
    return true;
  } catch {
    return false;
  }
};

test.each(Object.keys(DRAFTS))(
  'what a schema of draft %s allows is offered, and reaches the tool',
  (draft) => {
    let allowed = 0;
    const property = fc.property(schemas(draft), inputs, (source, tried) => {
      const sourceAllows = DRAFTS[draft][0].compile(JSON.parse(JSON.stringify(source)));
      const { schema } = legalSchema(source);
      const offeredAllows = modern.compile(schema);
      expect([...schemaProblems(schema)]).toEqual([]);
      expect(schema.anyOf ?? schema.oneOf ?? schema.allOf ?? schema.$ref).toBeUndefined();
      const [bySdkTool, byMcpTool] = [validatorOf(source), validatorOf(schema)];
      const isPlain = !(source.anyOf ?? source.oneOf ?? source.allOf);
      const wrong = tried.filter((input) => {
        const expected = sourceAllows(input);
        allowed += Number(expected);
        // Only a union at the top is offered as more than it is.
        const verdicts = expected || isPlain ? [offeredAllows(input), passes(byMcpTool, input)] : [];
        return [...verdicts, passes(bySdkTool, input)].includes(!expected);
      });
      expect(wrong).toEqual([]);
    });
    fc.assert(property, RUNS);
    expect(allowed).toBeGreaterThan(RUNS.numRuns);
  },
);

test('in strict mode a schema of any draft is refused, or else offered in the subset that the API takes', () => {
  let offered = 0;
  const property = fc.property(fc.oneof(...Object.keys(DRAFTS).map(schemas)), (source) => {
    let schema;
    try {
      ({ schema } = inputSchema(source, 'input', true));
    } catch (error) {
      return expect(error.message).toMatch(/^input cannot be strict: (it|the field ".+") (is|has|allows) /);
    }
    offered++;
    expect([modern.validateSchema(schema), ...schemaProblems(schema, true)]).toEqual([true]);
  });
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 5 });
  expect(offered).toBeGreaterThan(RUNS.numRuns / 3);
});

/** A zod schema, JSON that it allows, what that parses to, and whether strict mode can hold it. */
const sample = (schema, json, parsed = json, holds = true) => ({ schema, json, parsed, holds });
const wrapped = (schema, wrap, { json, parsed, holds }, fits = true) =>
  sample(schema, wrap(json), wrap(parsed), holds && fits);
const Tree = z.object({
  get kids() {
    return z.array(Tree);
  },
});
const { zodSample } = fc.letrec((tie) => {
  const around = (make) => tie('zodSample').map((inner) => make(inner.schema, inner));
  return {
    zodSample: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(
        sample(z.string().regex(/^ab$/i), 'AB'),
        sample(z.int().min(3), 4),
        sample(z.enum(['x', 'y']).nullable(), null),
        sample(z.coerce.date(), '2026-01-02T03:04:05Z', new Date('2026-01-02T03:04:05Z')),
        sample(z.coerce.bigint().default(1n), '9007199254740993', 9007199254740993n),
        sample(z.coerce.bigint(), 7, 7n),
        sample(z.object({ n: z.number() }).meta({ id: 'Order line' }), { n: 1 }),
        sample(Tree, { kids: [{ kids: [] }] }, undefined, false),
        sample(z.unknown(), [1], undefined, false),
      ),
      around((s, inner) => wrapped(z.array(s).min(2), (v) => [v, v], inner)),
      around((s, inner) => wrapped(z.tuple([z.boolean(), s]), (v) => [true, v], inner)),
      around((s, inner) => wrapped(z.object({ s, other: z.string().optional() }), (s) => ({ s }), inner)),
      around((s, inner) => wrapped(z.record(z.string(), s), (env) => ({ env }), inner, false)),
      around((s, inner) => wrapped(z.partialRecord(z.enum(['k', 'l']), s), (k) => ({ k }), inner)),
      around((s, inner) =>
        wrapped(z.object({ s }).and(z.object({ t: z.null() })), (s) => ({ s, t: null }), inner),
      ),
      around((s, inner) => {
        const choices = [z.object({ is: z.literal('none') }), z.object({ is: z.literal('some'), s })];
        return wrapped(z.discriminatedUnion('is', choices), (s) => ({ is: 'some', s }), inner);
      }),
    ),
  };
});

test('what a zod schema allows is offered and parsed, unless strict mode cannot hold it and says so', () =>
  fc.assert(
    fc.asyncProperty(
      zodSample,
      fc.boolean(),
      fc.boolean(),
      async ({ schema, json, parsed, holds }, strict, named) => {
        const bare = z.object({ v: schema });
        const input = named ? bare.meta({ id: 'Root' }) : bare;
        const compile = () => compileTool('t', { description: '', input, strict, run() {} }, {}, 'Agent');
        if (strict && !holds)
          return expect(compile).toThrow(/tool "t": input cannot be strict: the field "v/);
        const { definition, parse } = compile();
        expect([...schemaProblems(definition.input_schema, strict)]).toEqual([]);
        expect(modern.validate(definition.input_schema, { v: json })).toBe(true);
        expect(await parse({ v: json })).toEqual({ v: parsed });
      },
    ),
    { ...RUNS, numRuns: RUNS.numRuns * 2 },
  ));

const string = { type: 'string' };
test.each([
  ['a nullable reference', { $ref: '#/components/s', nullable: true }, [null, 'a'], [1]],
  ['a nullable enum', { type: 'string', enum: ['a'], nullable: true }, [null, 'a'], ['b']],
  ['an anchor', { $ref: '#here' }, [1], ['a']],
  ['an id', { $ref: 'other.json' }, [true], ['a']],
  ['a recursive reference', { $recursiveRef: '#' }, [{ v: {} }], [{ v: 1 }]],
  ['a reference to elsewhere', { not: { $ref: 'https://example.invalid/s' } }, [1], []],
  ['needless escapes', { pattern: '^[\\w-.]+\\_\\-\\@$' }, ['a-._-@'], ['a']],
  ["Python's groups", { pattern: '\\A(?P<n>\\d+)\\Z' }, ['12'], ['A12Z']],
  [
    'a pattern that has no translation',
    { type: 'string', oneOf: [{ pattern: 'a++' }, { const: 'b' }] },
    ['b'],
    [1],
  ],
  ['required on the property', object({ a: { ...string, required: true } }), [{ a: '' }], [{}]],
  ['values of the wrong kind', { type: 'any', description: null, minimum: '3', anyOf: [] }, [1], []],
  ['a schema dependency', { dependencies: { a: { required: ['b'] } } }, [{ a: 1, b: 1 }], [{ a: 1 }]],
  ['data that looks like a schema', { const: { id: 'x', items: [1] } }, [{ id: 'x', items: [1] }], [{}]],
])('a schema with %s keeps its meaning', (_, v, good, bad) => {
  const definitions = { n: { $anchor: 'here', type: 'number' }, b: { id: 'other.json', type: 'boolean' } };
  const { schema } = legalSchema(object({ v }, { definitions, components: { s: string } }));
  const verdicts = (check) => [...good, ...bad].map((value) => check({ v: value }));
  const expected = [...good.map(() => true), ...bad.map(() => false)];
  expect(verdicts(modern.compile(schema))).toEqual(expected);
  expect(verdicts((input) => passes(validatorOf(schema), input))).toEqual(expected);
});

test('a name that is mended at the top keeps its spelling where the schema recurs', () => {
  const source = object(
    { $filter: string, next: { $ref: '#' } },
    { required: ['$filter'], additionalProperties: false },
  );
  const { schema, renamed } = legalSchema(source);
  const written = { [schema.required[0]]: 'a', next: { $filter: 'b' } };
  expect(modern.validate(schema, written)).toBe(true);
  expect(withOwnKeys(written, renamed)).toEqual({ $filter: 'a', next: { $filter: 'b' } });
});

test('invalid arguments are explained field by field', () => {
  const validate = validatorOf(
    object({ a: object({ n: { type: 'number' } }) }, { required: ['b'], additionalProperties: false }),
  );
  expect(() => validate({ a: { n: 'x' }, c: 1 })).toThrow(
    /^✖ .*required property "b"\.\n✖ .*Expected "number"\.\n {2}→ at a\.n\n✖ Not allowed here\.\n {2}→ at c$/,
  );
});
