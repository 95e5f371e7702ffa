// A form made from a tool's JSON schema. A field that is left alone keeps its value exactly.
import { useState } from 'preact/hooks';
import { isRecord } from '../../../core/json';
import { toJson } from '../../../core/text';
import { UNSEEN } from '../parts/text';

export interface Schema {
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  properties?: Record<string, Schema>;
  required?: string[];
  minimum?: number;
  maximum?: number;
}

interface FieldProps {
  name: string;
  schema: Schema;
  value: unknown;
  required: boolean;
  /** Undefined leaves the argument out. */
  onChange: (value: unknown) => void;
}

/** One field for each argument that the schema or the value has. */
export function Fields({ schema, value, onChange }: Pick<FieldProps, 'schema' | 'value' | 'onChange'>) {
  if (!isRecord(value))
    return <Field name="Arguments" schema={{}} value={value} required onChange={onChange} />;
  const { properties = {}, required = [] } = schema;
  return (
    <>
      {Object.keys({ ...properties, ...value }).map((name) => (
        <Field
          key={name}
          name={name}
          schema={isRecord(properties[name]) ? properties[name] : { type: typeof value[name] }}
          value={value[name]}
          required={required.includes(name)}
          onChange={(changed) => onChange({ ...value, [name]: changed })}
        />
      ))}
    </>
  );
}

/** JSON serves whatever a plain control would show wrongly, such as text with hidden characters. */
function controlFor({ type, enum: choices, properties }: Schema, value: unknown) {
  const is = (kind: string) => value === undefined || typeof value === kind;
  if (typeof value === 'string' && UNSEEN.test(value)) return Json;
  if (choices) return value === undefined || choices.includes(value) ? Choice : Json;
  if (type === 'boolean' && is('boolean')) return Choice;
  if ((type === 'number' || type === 'integer') && is('number')) return Amount;
  if (type === 'string' && is('string')) return Text;
  return type === 'object' && properties && isRecord(value) ? Fields : Json;
}

function Field(props: FieldProps) {
  // It is chosen once, so that it does not change under the person's hands.
  const [Control] = useState(() => controlFor(props.schema, props.value));
  const { name, schema, required } = props;
  const title = `${name}${required ? '' : ' (optional)'}`;
  return Control === Fields ? (
    <fieldset>
      <legend>{title}</legend>
      <Fields {...props} />
    </fieldset>
  ) : (
    <label>
      {title}
      <Control {...props} />
      {schema.description && <small>{schema.description}</small>}
    </label>
  );
}

function Text({ value, required, onChange }: FieldProps) {
  const text = (value as string | undefined) ?? '';
  const rows = Math.min(12, text.split('\n').length + Math.floor(text.length / 50));
  return (
    <textarea
      rows={rows}
      value={text}
      onInput={({ currentTarget }) => onChange(currentTarget.value || (required ? '' : undefined))}
    />
  );
}

function Amount({ schema, value, required, onChange }: FieldProps) {
  const [first] = useState(value as number | undefined);
  return (
    <input
      type="number"
      step={schema.type === 'integer' ? 1 : 'any'}
      min={schema.minimum}
      max={schema.maximum}
      required={required}
      defaultValue={first}
      onInput={({ currentTarget }) => onChange(currentTarget.value ? currentTarget.valueAsNumber : undefined)}
    />
  );
}

function Choice({ schema, value, required, onChange }: FieldProps) {
  const [choices] = useState(() => [
    ...(required && value !== undefined ? [] : [undefined]),
    ...(schema.enum ?? [true, false]),
  ]);
  return (
    <select onChange={({ currentTarget }) => onChange(choices[currentTarget.selectedIndex])}>
      {choices.map((choice) => (
        <option selected={choice === value}>
          {typeof choice === 'string' ? choice : JSON.stringify(choice)}
        </option>
      ))}
    </select>
  );
}

function Json({ value, required, onChange }: FieldProps) {
  const [first] = useState(() => (value === undefined ? '' : toJson(value, 2)));
  function take(field: HTMLTextAreaElement) {
    try {
      onChange(field.value.trim() ? JSON.parse(field.value) : undefined);
      field.setCustomValidity('');
    } catch {
      field.setCustomValidity('Write this as JSON, such as "text", 12 or ["a", "b"].');
    }
  }
  return (
    <textarea
      class="json"
      rows={Math.min(12, first.split('\n').length + 1)}
      placeholder="JSON"
      required={required}
      spellcheck={false}
      defaultValue={first}
      onInput={({ currentTarget }) => take(currentTarget)}
    />
  );
}
