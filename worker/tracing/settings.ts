// OpenTelemetry's variables, as far as loopfuse reads them itself. The exporter and the SDK read the rest.
import { setting } from '../../src/environment';

export const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;

export type Protocol = (typeof PROTOCOLS)[number];

const word = (name: string) => setting(name)?.toLowerCase();

/** The variable for traces, if it is set, and else the one for all signals. */
function otlp(suffix: string): { name: string; value: string } | undefined {
  const name = [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`].find(setting);
  return name === undefined ? undefined : { name, value: setting(name)! };
}

export const isDisabled = (): boolean =>
  word('OTEL_SDK_DISABLED') === 'true' || word('OTEL_TRACES_EXPORTER') === 'none';

export const capturesContent = (): boolean =>
  ['true', 'span_only', 'span_and_event'].includes(
    word('OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT') ?? '',
  );

/** Undefined if the variables ask for no traces. A problem never quotes an endpoint, which may hold a password. */
export function exportSettings(): { protocol: Protocol } | { problem: string } | undefined {
  const [exporters, endpoint] = [word('OTEL_TRACES_EXPORTER'), otlp('ENDPOINT')];
  if (isDisabled() || (!exporters && !endpoint)) return undefined;
  if (exporters && !exporters.split(/\s*,\s*/).includes('otlp'))
    return { problem: `OTEL_TRACES_EXPORTER is "${exporters}", and loopfuse has only otlp.` };

  const given = otlp('PROTOCOL');
  const protocol = PROTOCOLS.find((known) => known === (given?.value.toLowerCase() ?? 'http/protobuf'));
  if (!protocol) return { problem: `${given?.name} is "${given?.value}": use ${PROTOCOLS.join(', ')}.` };
  // The exporter would send to its default address instead.
  if (
    endpoint &&
    protocol !== 'grpc' &&
    !(/^https?:\/\//i.test(endpoint.value) && URL.canParse(endpoint.value))
  )
    return { problem: `${endpoint.name} is not a URL: start it with http:// or https://.` };
  return { protocol };
}
