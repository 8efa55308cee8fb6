import type * as models from '@kubernetes/client-node';

/** The library describes the API's objects as classes. Here a pod and its parts are the JSON that goes over the wire. */
type Json<T> = T extends Date ? string : { [Key in keyof T]: Json<T[Key]> };

export type V1Container = Json<models.V1Container>;
export type V1ContainerStatus = Json<models.V1ContainerStatus>;
export type V1ObjectMeta = Json<models.V1ObjectMeta>;
export type V1Pod = Json<models.V1Pod>;
export type V1PodCondition = Json<models.V1PodCondition>;
export type V1PodSpec = Json<models.V1PodSpec>;
export type V1Toleration = Json<models.V1Toleration>;
export type V1Volume = Json<models.V1Volume>;
