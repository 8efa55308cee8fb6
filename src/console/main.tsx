import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/shell.css';
import './styles/surfaces.css';
import './styles/overview.css';
import './styles/list.css';
import './styles/run.css';
import './styles/timeline.css';
import './styles/log.css';
import './styles/contract.css';
import './styles/markdown.css';
import { render } from 'preact';
import { App } from './app.js';

render(<App />, document.getElementById('app') ?? document.body);
