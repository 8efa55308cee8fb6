export const KubernetesSettings = {};
