import type { Routes } from '../context.js';

export const checkpointRoutes: Routes = (_app, _context, done) => done();
