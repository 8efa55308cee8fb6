/** A request does not fit the current state of a run or of the library. The message is for the caller. */
export class Conflict extends Error {}
