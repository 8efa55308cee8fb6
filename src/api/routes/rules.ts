import type { Routes } from '../context.js';

export const ruleRoutes: Routes = (_app, _context, done) => done();
