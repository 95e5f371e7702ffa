/** A workflow's page in the Temporal UI, if that has a known address. */
export function uiLink(
  { uiUrl, namespace }: { uiUrl?: string; namespace: string },
  workflowId: string,
): string | undefined {
  return (
    uiUrl &&
    `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`
  );
}
