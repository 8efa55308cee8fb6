export {};

// The events that prebuilds add to a run's timeline.
declare module '../runs/store/events.js' {
  interface EventDetails {
    prebuild_used: { prebuild: string; built_at: string };
    prebuild_skipped: { prebuild: string; cause: string };
  }
}
