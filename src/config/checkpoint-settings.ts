export const CheckpointSettings = {};
