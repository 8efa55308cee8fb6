export const NetworkSettings = {};
