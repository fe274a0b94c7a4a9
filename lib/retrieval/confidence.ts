import type { Finding } from './search.js';
export function agreementOf(_: Pick<Finding, 'evidence'>): number {
  return 1;
}
export function oddsOf(findings: readonly Finding[], _k: readonly string[]): number[] {
  return findings.map(({ hit }) => (hit.verified ? hit.inliers : 0));
}
