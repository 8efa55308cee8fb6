import t from 'tap';
import { findFinishTask } from '#src/contracts/gate/finish-task.js';
import { failureSummary } from '#src/contracts/gate/feedback.js';
import { summaryFaults } from '#src/contracts/verification/handoff-summary.js';

// The examples are model-labelled.

function calibrate(name, status, audience, { right, wrong }) {
  const faults = (summary) =>
    summaryFaults({ status, summary, source: 'finish_task' }, { child: false, documents: [], ...audience });
  t.test(name, async (t) => {
    t.strictSame(
      right.filter((summary) => faults(summary).length > 0),
      [],
      `${right.length} right ones pass`,
    );
    t.strictSame(
      wrong.filter((summary) => faults(summary).length === 0),
      [],
      `${wrong.length} wrong ones do not`,
    );
  });
}

calibrate(
  'a failure gives its cause, owner and action',
  'failure',
  {},
  {
    right: [
      'Cause: the token has expired\nOwner: platform team\nAction: rotate the token',
      'Cause: the token has expired. Owner: ops. Action: rotate it.',
      '- **Cause:** npm answers 403\n- **Owner:** @infra\n- **Action:** grant read access',
      '**Root cause**: no disk left\r\n**Owner**: SRE\r\n**Next step**: free 10 GB',
      '## Cause\n\nThe API is down.\n\n## Owner\n\nThe vendor\n\n## Action\n\nRetry when it is back.',
      'OWNER: you; ACTION: add the secret; REASON: the secret is missing',
      'Blocked.\n\nCause:\n\n```\nEACCES: permission denied\n```\n\nOwner: admin\nUnblock action: run `chmod 600 key`',
      'Cause - the branch is protected\nOwner - the maintainer\nAction - allow the bot to push',
      'Cause：データベースに接続できません\nOwner：運用\nAction：接続を許可してください',
      failureSummary({ reasons: [{ message: 'The required check "unit" failed.' }] }, 'id', 'after 3 refusals'),
    ],
    wrong: [
      '',
      'Blocked.',
      'BLOCKED. Action: grant me access to the repository',
      'Blocked: Owner: platform team. Action: grant access.',
      'Cause: blocked\nOwner: you\nAction: unblock me',
      'Cause:\nOwner: platform team\nAction: rotate the token',
      'Cause: N/A. Owner: ops. Action: rotate it.',
      'Cause: see above\nOwner: ops\nAction: rotate it',
      'Cause: <what went wrong>\nOwner: <who can fix it>\nAction: <what they must do to unblock it>',
      'Cause: the token has expired\nOwner: TBD\nAction: rotate the token',
      'Cause: the token has expired\nOwner: ops',
      'It failed because: the token has expired. Owner: ops. Action: rotate it.',
      'The cause is an expired token, which ops owns and should rotate.',
      '`Cause: an old token. Owner: ops. Action: rotate it.`',
    ],
  },
);

calibrate(
  "a child's summary holds the answer",
  'success',
  { child: true },
  {
    right: [
      '42',
      'The leak is in `pool.ts`: connections are not released on error.',
      'Latency is above 200 ms only in eu-west.',
      'It affects version 5 and above.',
      'The log says `see above` and nothing else.',
      '| a | b |\n|---|---|\n| 1 | 2 |\n\nThe table above lists both.',
      'Long. '.repeat(2000),
    ],
    wrong: [
      '',
      ' ... ',
      'See above.',
      'Done, as described above',
      'My full analysis is above.',
      'The above answers the question.',
      'See the table above for details.',
      '# Result\n\nIt is in my previous message.',
    ],
  },
);

calibrate(
  "a root's summary is a brief outcome",
  'success',
  {},
  {
    right: ['Fixed the race, as described above.', 'Opened a pull request.'],
    wrong: ['', 'Long. '.repeat(400)],
  },
);

const address = `https://example.com/${'a'.repeat(80)}`;
/** Pads a summary so that exactly `length` of its characters are not among the `discounted` ones. */
const padded = (length, [text, discounted]) => `${'x'.repeat(length + discounted - text.length - 2)}\n\n${text}`;
const DISCOUNTS = [
  [address, address.length],
  [`<${address}>`, address.length],
  [`[A](${address} "A title") and [B](${address})`, 2 * address.length],
  [`[${address}](${address})`, 2 * address.length],
  [`${'[a][1] [1] '.repeat(40)}\n\n[1]: ${address}`, address.length],
  [`[a] [b]\n\n[a]: ${address}\n[b]: ${address}`, 2 * address.length],
  [`[Unicode](https://example.com/${'é'.repeat(50)})`, 70],
  [`https://example.com/${'%C3%A9'.repeat(10)}`, 80],
  ['a@b.co '.repeat(200), 0],
  ['[Write](mailto:a@b.co) <mailto:a@b.co> [Here](#anchor) [There](../notes.md)', 0],
  ['example.com www.example.com README.md //example.com', 0],
  [`\`${address}\` <!-- ${address} -->\n\n[unused]: ${address}`, 0],
  ['[A](<https://example.com/ and then a whole paragraph>)', 0],
];
calibrate(
  "the limit on a root's summary leaves out web addresses, as often and as long as they are written",
  'success',
  {},
  {
    right: DISCOUNTS.map((one) => padded(2000, one)),
    wrong: [...DISCOUNTS.map((one) => padded(2001, one)), `${'Long. '.repeat(833)}${'a@b.co '.repeat(600)}`],
  },
);

const url = 'https://oz.example/runs/run-1/documents/plan';
calibrate(
  'a success links each document',
  'success',
  { documents: [{ key: 'plan', url }] },
  {
    right: [
      `Done. [The plan](${url})`,
      `Done: ${url}`,
      `See ${url}.`,
      `(<${url}>)`,
      `[\`plan\`](${url} "Title")`,
      `[Risks](${url}#risks)`,
      `[Plan](${url}/)`,
      `- **[Plan][1]**\n\n[1]: ${url}`,
      '[Plan](HTTPS://OZ.EXAMPLE:443/runs/run-1/documents/plan)',
      `| Doc |\n|---|\n| [plan](${url}) |`,
    ],
    wrong: [
      'Done. I saved the plan.',
      `[${url}](https://evil.example/runs/run-1/documents/plan)`,
      `[Plan](${url.replace('https', 'http')})`,
      `[Plan](${url.replace('oz.example', 'oz.example.evil.example')})`,
      `[Plan](${url.replace('oz.example', 'oz.example:8443')})`,
      `[Plan](${url.replace('run-1', 'run-2')})`,
      `[Plan](${url}-old)`,
      `[Plan](${url}?revision=1)`,
      `[Plan](${url}?)`,
      `[Plan](${url.replace('//', '//user:pass@')})`,
      '[Plan](/runs/run-1/documents/plan)',
      `Done \`${url}\``,
      `Done\n\n\`\`\`\n[Plan](${url})\n\`\`\``,
      `Done\n\n    ${url}`,
      `Done <code>${url}</code>`,
      `Done <!-- ${url} -->`,
      `Done ![Plan](${url})`,
      `Done [](${url})`,
      `Done\n\n[unused]: ${url}`,
    ],
  },
);

t.test('finish-task is found in the syntax tree, and must be plain', async (t) => {
  const cli = '"$OZ_CLI" harness-support';
  const found = {
    [`${cli} finish-task --status success --summary 'It'\\''s done'`]: "It's done",
    [`cd /workspace && oz harness-support --run-id "$OZ_RUN_ID" finish-task --summary="a \\"b\\"" --status=success 2>&1`]:
      'a "b"',
    [`${cli} \\\n finish-task --status success --summary $'a\\nb'`]: 'a\nb',
    [`${cli} finish-task --status success --summary "$(cat <<'EOF'\nA $HOME \`b\`\nEOF\n)"`]: 'A $HOME `b`',
    [`env A=1 timeout 60 /opt/oz harness-support finish-task --status success --summary x`]: 'x',
    [`bash -lc '${cli} finish-task --status success --summary x'`]: 'x',
    [`${cli} finish-task --status success --summary 'ran sh -c x'`]: 'ran sh -c x',
  };
  for (const [command, summary] of Object.entries(found))
    t.strictSame(findFinishTask(command), { status: 'success', summary }, command);

  const call = `${cli} finish-task --status success --summary x`;
  for (const command of [
    `rm a; ${call}`,
    `${call} || true`,
    `${cli} finish-task --help && ${call}`,
    `${call} | cat`,
    `${call} &`,
    `(${call}; ls)`,
    `echo $(${call})`,
    `sh -c "ls; $OZ_CLI harness-support finish-task --status success --summary x"`,
    `${cli} finish-task --status "$S" --summary x`,
    `${cli} finish-task --status success --summary="$(rm a)"`,
    `${cli} finish-task --status success --summary "$TEXT"`,
  ]) {
    t.ok(findFinishTask(command)?.unclear, command);
  }
  t.match(findFinishTask(`${cli} finish-task --status success --summary "$TEXT"`).unclear, 'in single quotes');
  for (const command of [
    `echo '${call}'`,
    'echo oz harness-support finish-task',
    'grep -r finish-task .',
    `${cli} finish-task --help`,
    'oz run message send "finish-task soon"',
  ]) {
    t.equal(findFinishTask(command), undefined, command);
  }
});
