import type * as models from '@kubernetes/client-node';
import { INSTANCE_LABEL, labelsOf, ROLE_LABEL } from '../labels.js';

/** The library describes the API's objects as classes. Here they are the JSON that goes over the wire. */
type Json<T> = T extends Date ? string : { [Key in keyof T]: Json<T[Key]> };

export type V1ConfigMap = Json<models.V1ConfigMap>;
export type V1Container = Json<models.V1Container>;
export type V1ContainerStatus = Json<models.V1ContainerStatus>;
export type V1LabelSelector = Json<models.V1LabelSelector>;
export type V1LabelSelectorRequirement = Json<models.V1LabelSelectorRequirement>;
export type V1NetworkPolicy = Json<models.V1NetworkPolicy>;
export type V1ObjectMeta = Json<models.V1ObjectMeta>;
export type V1PersistentVolumeClaim = Json<models.V1PersistentVolumeClaim>;
export type V1Pod = Json<models.V1Pod>;
export type V1PodCondition = Json<models.V1PodCondition>;
export type V1PodSpec = Json<models.V1PodSpec>;
export type V1ResourceQuota = Json<models.V1ResourceQuota>;
export type V1ResourceRequirements = Json<models.V1ResourceRequirements>;
export type V1SecurityContext = Json<models.V1SecurityContext>;
export type V1SelfSubjectAccessReview = Json<models.V1SelfSubjectAccessReview>;
export type V1Service = Json<models.V1Service>;
export type V1Status = Json<models.V1Status>;
export type V1Toleration = Json<models.V1Toleration>;
export type V1Volume = Json<models.V1Volume>;
export type V1VolumeMount = Json<models.V1VolumeMount>;
export type VersionInfo = Json<models.VersionInfo>;

export interface Metadata {
  name: string;
  labels: Record<string, string>;
}

export function metadataOf(instance: string, role: string, name = `oz-${instance}-${role}`): Metadata {
  return { name, labels: labelsOf(instance, role) };
}

/** The label selector for a runtime's objects, or for those with one role. */
export function selectorOf(instance: string, role?: string): string {
  return `${INSTANCE_LABEL}=${instance}${role ? `,${ROLE_LABEL}=${role}` : ''}`;
}
