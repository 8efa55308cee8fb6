import type { Routes } from '../context.js';

export const libraryRoutes: Routes = (_app, _context, done) => done();
