openapi: 3.1.0
info:
  title: oz-runtime
  version: 0.1.0
  description: Runs Warp's Oz agents on your own machines.
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
  schemas:
    Problem:
      type: object
      required:
        - type
        - title
        - status
        - detail
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
          description: What is wrong, and what to do. It never quotes a value from the
            request.
        field:
          type: string
          description: The field at fault, such as `sidecars[0].image`.
    Run:
      type: object
      required:
        - run_id
        - execution_id
        - title
        - worker_id
        - owner
        - parent_run_id
        - metadata
        - state
        - queue_position
        - outcome
        - exit_code
        - failure
        - stop_reason
        - report
        - verdict
        - images
        - environment_id
        - prebuild
        - env_names
        - sandbox
        - warp
        - log_bytes
        - last_output_at
        - deadline_at
        - queued_at
        - starting_at
        - running_at
        - reporting_at
        - finished_at
      properties:
        run_id:
          type: string
        execution_id:
          type: string
        title:
          type: string
        worker_id:
          type:
            - string
            - "null"
        owner:
          type:
            - string
            - "null"
          description: Such as `team:7`. Only the raw payload has it.
        parent_run_id:
          type:
            - string
            - "null"
          description: The run that started this one.
        metadata:
          type: object
          additionalProperties:
            type: string
          description: The `WARP_METADATA_<KEY>` variables, with their keys in lower case.
        state:
          type: string
          enum:
            - queued
            - starting
            - running
            - reporting
            - finished
        queue_position:
          type:
            - integer
            - "null"
          description: While queued. 1 is next.
        outcome:
          type:
            - string
            - "null"
          enum:
            - completed
            - failed
            - cancelled
            - timed_out
            - null
        exit_code:
          type:
            - integer
            - "null"
        failure:
          type:
            - object
            - "null"
          required:
            - reason
            - message
            - hint
          properties:
            reason:
              type: string
              enum:
                - image_pull
                - sidecar_prep
                - unschedulable
                - container_create
                - container_start
                - container_exit
                - container_oom
                - container_lost
                - container_evicted
                - container_deleted
                - container_stopped
                - container_stuck
                - disk_full
                - timeout
                - restored
                - secrets_lost
            message:
              type: string
            hint:
              type: string
        stop_reason:
          type:
            - string
            - "null"
          enum:
            - cancel
            - cancelled_at_warp
            - superseded
            - timeout
            - idle
            - budget
            - disk_full
            - null
          description: Why the runtime was asked, or decided, to stop it.
        report:
          type: object
          required:
            - state
            - attempts
            - via
            - error
          properties:
            state:
              type: string
              enum:
                - pending
                - sent
                - rejected
                - abandoned
                - superseded
            attempts:
              type: integer
            via:
              type:
                - string
                - "null"
              enum:
                - cli
                - http
                - null
            error:
              type:
                - string
                - "null"
              description: Why the last attempt failed.
        verdict:
          type:
            - string
            - "null"
          enum:
            - pending
            - passed
            - blocked
            - waived
            - null
          description: Null with no contract.
        images:
          type: array
          items:
            type: object
            required:
              - image
              - id
              - mount_path
              - read_write
              - unchecked
              - pull
            properties:
              image:
                type: string
              id:
                type:
                  - string
                  - "null"
                description: The id that ran.
              mount_path:
                type:
                  - string
                  - "null"
                description: Null for the task image.
              read_write:
                type: boolean
              unchecked:
                type: boolean
                description: The registry was unavailable, so the cached image ran.
              pull:
                type:
                  - object
                  - "null"
                required:
                  - done_bytes
                  - total_bytes
                properties:
                  done_bytes:
                    type: integer
                  total_bytes:
                    type: integer
                description: While it is pulled.
          description: The task image, then each sidecar.
        environment_id:
          type:
            - string
            - "null"
          description: The run's environment at Warp.
        prebuild:
          type:
            - string
            - "null"
          description: The name of the prebuild that it started from.
        env_names:
          type: array
          items:
            type: string
        sandbox:
          type:
            - string
            - "null"
          description: The sandbox's name on the engine, until it is removed.
        warp:
          type: object
          required:
            - state
            - link
          properties:
            state:
              type:
                - string
                - "null"
            link:
              type:
                - string
                - "null"
          description: What Warp showed when it was last asked.
        log_bytes:
          type: integer
          description: All output so far, including any that was dropped.
        last_output_at:
          type:
            - string
            - "null"
          format: date-time
        deadline_at:
          type:
            - string
            - "null"
          format: date-time
        queued_at:
          type: string
          format: date-time
        starting_at:
          type:
            - string
            - "null"
          format: date-time
        running_at:
          type:
            - string
            - "null"
          format: date-time
        reporting_at:
          type:
            - string
            - "null"
          format: date-time
        finished_at:
          type:
            - string
            - "null"
          format: date-time
      description: One execution of a run.
    Event:
      type: object
      required:
        - id
        - at
        - run_id
        - execution_id
        - type
        - state
        - detail
      properties:
        id:
          type: integer
        at:
          type: string
          format: date-time
        run_id:
          type: string
        execution_id:
          type: string
        type:
          type: string
        state:
          type: string
          enum:
            - queued
            - starting
            - running
            - reporting
            - finished
          description: The execution's state after the event.
        detail:
          type: object
          properties: {}
          additionalProperties: true
    Verification:
      type: object
      required:
        - id
        - execution_id
        - at
        - kind
        - trigger
        - result
        - by
        - reason
        - contract_digest
        - grader_version
        - work
        - turn
        - based_on
        - reasons
        - checks
        - handoff
        - rules
      properties:
        id:
          type: integer
        execution_id:
          type: string
        at:
          type: string
          format: date-time
        kind:
          type: string
          enum:
            - verification
            - waiver
            - diagnostic
          description: A diagnostic is old evidence graded again. It changes no verdict.
        trigger:
          type: string
          enum:
            - finish_task
            - stop
            - turn_end
            - exit
            - request
        result:
          type: string
          enum:
            - passed
            - blocked
            - waived
            - pending
          description: "`pending` if the files kept changing during the checks."
        by:
          type:
            - string
            - "null"
          description: The token that asked for it.
        reason:
          type:
            - string
            - "null"
          description: A waiver's reason.
        contract_digest:
          type: string
        grader_version:
          type: integer
        work:
          type:
            - string
            - "null"
          description: The workspace's fingerprint. With `turn`, it is the work that this
            holds for.
        turn:
          type: integer
        based_on:
          type:
            - integer
            - "null"
          description: The entry that was waived or graded again, or whose checks still
            held.
        reasons:
          type: array
          items:
            type: object
            required:
              - code
              - subject
              - message
            properties:
              code:
                type: string
                enum:
                  - check
                  - no_handoff
                  - summary
                  - reported_failure
                  - rule
                  - not_pushed
                  - worktree
                  - budget
                  - outcome
              subject:
                type:
                  - string
                  - "null"
              message:
                type: string
          description: Why the work is not done. Empty for a pass.
        checks:
          type: array
          items:
            type: object
            required:
              - id
              - command
              - required
              - status
              - exit_code
              - duration_ms
              - output
              - cause
              - cwd
              - note
            properties:
              id:
                type: string
              command:
                type: string
              required:
                type: boolean
              status:
                type: string
                enum:
                  - passed
                  - failed
                  - not_run
              exit_code:
                type:
                  - integer
                  - "null"
              duration_ms:
                type: integer
              output:
                type: string
                description: Masked. Of a long one, the first 8 KiB and the last 24 KiB.
              cause:
                type:
                  - string
                  - "null"
                description: Why it has no exit code.
              cwd:
                type:
                  - string
                  - "null"
                description: Where it started, relative to /workspace.
              note:
                type:
                  - string
                  - "null"
                description: What may explain its result, such as a tool that its sandbox lacks.
        handoff:
          type:
            - object
            - "null"
          required:
            - status
            - summary
            - source
          properties:
            status:
              type: string
              enum:
                - success
                - failure
            summary:
              type: string
              description: Markdown, with secrets masked.
            source:
              type: string
              enum:
                - finish_task
                - warp
                - runtime
              description: The agent's own call, the run's state at Warp, or the runtime in
                the agent's place.
        rules:
          type: array
          items:
            type: object
            required:
              - constraint
              - rule
              - enforced_by
              - violated
              - detail
            properties:
              constraint:
                type: string
              rule:
                type:
                  - string
                  - "null"
                enum:
                  - deny_network
                  - deny_destructive_bash
                  - deny_install
                  - read_only
                  - deny_mcp_mutation
                  - deny_api_mutation
                  - protect_paths
                  - null
                description: Null if no rule could be inferred from the description.
              enforced_by:
                type: array
                items:
                  type: string
                  enum:
                    - container
                    - hooks
                    - verification
                description: Empty if nothing enforced it.
              violated:
                type: boolean
              detail:
                type: string
          description: How each hard rule was really enforced.
      description: An entry in a run's append-only history.
    Contract:
      type: object
      required:
        - title
        - objective
      properties:
        title:
          type: string
          maxLength: 200
          pattern: ^\s*[^\s\x00][^\x00]*$
          description: A name for people.
        objective:
          type: string
          maxLength: 4000
          pattern: ^\s*[^\s\x00][^\x00]*$
          description: What is true when the work is done.
        criteria:
          type: array
          items:
            type: object
            required:
              - id
              - description
            properties:
              id:
                type: string
                pattern: ^[\w.-]{1,64}$
                description: Up to 64 letters, digits and . _ -
              description:
                type: string
                maxLength: 1000
                pattern: ^\s*[^\s\x00][^\x00]*$
                description: What must hold.
              check:
                type: string
                pattern: ^[\w.-]{1,64}$
                description: The check that proves it.
            additionalProperties: false
          maxItems: 64
          description: The parts of the objective.
        constraint_engine:
          enum:
            - typed
            - text
          default: typed
          description: With `text`, rules are inferred from the descriptions.
        constraints:
          type: array
          items:
            type: object
            required:
              - id
              - description
            properties:
              id:
                type: string
                pattern: ^[\w.-]{1,64}$
                description: Up to 64 letters, digits and . _ -
              description:
                type: string
                maxLength: 1000
                pattern: ^\s*[^\s\x00][^\x00]*$
                description: What the agent must not do.
              hard:
                type: boolean
                description: Enforced, and not only told to the agent. By default, if it has a
                  rule.
              rule:
                enum:
                  - deny_network
                  - deny_destructive_bash
                  - deny_install
                  - read_only
                  - deny_mcp_mutation
                  - deny_api_mutation
                  - protect_paths
              allow_hosts:
                type: array
                items:
                  type: string
                  pattern: ^(\*\.)?[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?$
                maxItems: 64
                description: More hosts that `deny_network` lets through.
              allow_commands:
                type: array
                items:
                  type: string
                  maxLength: 1000
                  pattern: ^\s*[^\s\x00][^\x00]*$
                  description: A pattern.
                maxItems: 64
                description: Patterns of single commands that the rule lets through.
              paths:
                type: array
                items:
                  type: string
                  maxLength: 1000
                  pattern: ^\s*[^\s\x00][^\x00]*$
                  description: A glob.
                maxItems: 64
                description: The files that `protect_paths` protects, in any repository.
              allow_additions:
                type: boolean
                description: Whether `protect_paths` lets new files and added lines pass.
            additionalProperties: false
          maxItems: 64
          description: Limits on how the work is done.
        require_handoff:
          type: boolean
          default: true
          description: Whether the agent must hand its result over.
        require_pushed:
          type: boolean
          default: false
          description: Whether the work must be committed, and pushed to its remote.
        budget_usd:
          type: number
          exclusiveMinimum: 0
          description: The run is cancelled when its cost at Warp passes this.
        verifier:
          anyOf:
            - type: object
              required:
                - checks
              properties:
                checks:
                  type: array
                  items:
                    type: object
                    required:
                      - id
                      - command
                    properties:
                      id:
                        type: string
                        pattern: ^[\w.-]{1,64}$
                        description: Up to 64 letters, digits and . _ -
                      command:
                        type: string
                        maxLength: 16384
                        pattern: ^\s*[^\s\x00][^\x00]*$
                        description: Run by /bin/sh. Exit 0 passes.
                      cwd:
                        type: string
                        maxLength: 1000
                        pattern: ^\s*[^\s\x00][^\x00]*$
                        description: Where it starts, relative to /workspace. By default, the sole
                          repository, or else /workspace.
                      timeout:
                        type: string
                        default: 10m
                        description: Such as `90s`; at most 12h.
                      required:
                        type: boolean
                        default: true
                        description: Whether it blocks unless it passes.
                    additionalProperties: false
                  maxItems: 64
                  description: Run in order.
                setup:
                  type: string
                  maxLength: 16384
                  pattern: ^\s*[^\s\x00][^\x00]*$
                  description: Run before the checks, in a sandbox that lacks what the agent had
                    installed.
              additionalProperties: false
              description: The commands that decide whether the work is done.
            - type: string
              pattern: ^[a-z0-9][a-z0-9._-]{0,63}(@v?[1-9][0-9]{0,8})?$
              description: A preset's name, for its latest version, or `name@2`.
      additionalProperties: false
      description: What done means.
    Verifier:
      type: object
      required:
        - checks
      properties:
        checks:
          type: array
          items:
            type: object
            required:
              - id
              - command
            properties:
              id:
                type: string
                pattern: ^[\w.-]{1,64}$
                description: Up to 64 letters, digits and . _ -
              command:
                type: string
                maxLength: 16384
                pattern: ^\s*[^\s\x00][^\x00]*$
                description: Run by /bin/sh. Exit 0 passes.
              cwd:
                type: string
                maxLength: 1000
                pattern: ^\s*[^\s\x00][^\x00]*$
                description: Where it starts, relative to /workspace. By default, the sole
                  repository, or else /workspace.
              timeout:
                type: string
                default: 10m
                description: Such as `90s`; at most 12h.
              required:
                type: boolean
                default: true
                description: Whether it blocks unless it passes.
            additionalProperties: false
          maxItems: 64
          description: Run in order.
        setup:
          type: string
          maxLength: 16384
          pattern: ^\s*[^\s\x00][^\x00]*$
          description: Run before the checks, in a sandbox that lacks what the agent had
            installed.
      additionalProperties: false
      description: The commands that decide whether the work is done.
    Bundle:
      type: object
      required:
        - format
        - format_version
      properties:
        format:
          enum:
            - oz-runtime-library
        format_version:
          type: integer
          minimum: 1
          maximum: 1
        contracts:
          type: array
          items:
            type: object
            required:
              - name
              - version
              - content
            properties:
              name:
                type: string
                pattern: ^[a-z0-9][a-z0-9._-]{0,63}$
              version:
                type: integer
                minimum: 1
                maximum: 1000000
              content:
                description: A `Contract`. A verifier that it names is in the bundle.
            additionalProperties: false
        verifiers:
          type: array
          items:
            type: object
            required:
              - name
              - version
              - content
            properties:
              name:
                type: string
                pattern: ^[a-z0-9][a-z0-9._-]{0,63}$
              version:
                type: integer
                minimum: 1
                maximum: 1000000
              content:
                description: A `Verifier`.
            additionalProperties: false
      additionalProperties: false
      description: "Presets, to carry elsewhere: at most 2000 versions and 8 MiB."
paths:
  /oz/dispatch:
    post:
      operationId: dispatch
      summary: Hand a run over
      tags:
        - Worker
      description: A 2xx means that the run is on disk, and that the runtime answers
        for it. Unknown fields are ignored.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
                - type: object
                  required:
                    - run_id
                    - base_args
                  properties:
                    version:
                      type:
                        - integer
                        - "null"
                      minimum: 1
                      maximum: 1
                    run_id:
                      type: string
                      minLength: 1
                      maxLength: 256
                      pattern: ^[^\x00-\x1f\x7f]*$
                      description: The run. A follow-up reuses it.
                    execution_id:
                      type:
                        - string
                        - "null"
                      minLength: 0
                      maxLength: 256
                      pattern: ^[^\x00-\x1f\x7f]*$
                      description: One dispatch of the run. It may be empty.
                    server_root_url:
                      type:
                        - string
                        - "null"
                    worker_id:
                      type:
                        - string
                        - "null"
                      minLength: 0
                      maxLength: 256
                      pattern: ^[^\x00-\x1f\x7f]*$
                      description: The worker's name.
                    docker_image:
                      type:
                        - string
                        - "null"
                    base_args:
                      type: array
                      items:
                        type: string
                      minItems: 1
                      description: The CLI's arguments, from `agent run` on.
                    env:
                      type:
                        - object
                        - "null"
                      additionalProperties:
                        type: string
                    sidecars:
                      type:
                        - array
                        - "null"
                      items:
                        type: object
                        required:
                          - image
                          - mount_path
                        properties:
                          image:
                            type: string
                          mount_path:
                            type: string
                          read_write:
                            type:
                              - boolean
                              - "null"
                    task:
                      type:
                        - object
                        - "null"
                      properties:
                        title:
                          type:
                            - string
                            - "null"
                        task_definition:
                          type:
                            - object
                            - "null"
                          properties:
                            prompt:
                              type:
                                - string
                                - "null"
                        owner: {}
                        agent_config_snapshot:
                          type:
                            - object
                            - "null"
                          properties:
                            mcp_servers: {}
                    instance_shape:
                      type:
                        - object
                        - "null"
                      properties:
                        vcpus:
                          type:
                            - number
                            - "null"
                          minimum: 0
                          maximum: 4096
                        memory_gb:
                          type:
                            - number
                            - "null"
                          minimum: 0
                          maximum: 65536
                      description: This run's limits. Zero leaves the server's own.
                    contract:
                      description: A contract, or the name of a preset such as `fix-and-prove@2`.
                  title: Raw payload
                  description: What the worker gives a dispatch command on its standard input.
                - type: object
                  required:
                    - run
                  properties:
                    run:
                      type: object
                      required:
                        - run_id
                        - command
                      properties:
                        run_id:
                          type: string
                          minLength: 1
                          maxLength: 256
                          pattern: ^[^\x00-\x1f\x7f]*$
                          description: The run. A follow-up reuses it.
                        execution_id:
                          type:
                            - string
                            - "null"
                          minLength: 0
                          maxLength: 256
                          pattern: ^[^\x00-\x1f\x7f]*$
                          description: One dispatch of the run. It may be empty.
                        image:
                          type:
                            - string
                            - "null"
                        command:
                          type: array
                          items:
                            type: string
                          minItems: 1
                          description: The CLI's arguments, from `agent run` on.
                        env:
                          type:
                            - object
                            - "null"
                          additionalProperties:
                            type: string
                        mounts:
                          type:
                            - array
                            - "null"
                          items:
                            type: object
                            required:
                              - image
                              - path
                            properties:
                              image:
                                type: string
                              path:
                                type: string
                              read_write:
                                type:
                                  - boolean
                                  - "null"
                        callback_url:
                          type:
                            - string
                            - "null"
                        metadata:
                          type:
                            - object
                            - "null"
                          properties:
                            worker_id:
                              type:
                                - string
                                - "null"
                              minLength: 0
                              maxLength: 256
                              pattern: ^[^\x00-\x1f\x7f]*$
                              description: The worker's name.
                            payload_version:
                              type:
                                - integer
                                - "null"
                              minimum: 1
                              maximum: 1
                            title:
                              type:
                                - string
                                - "null"
                            prompt:
                              type:
                                - string
                                - "null"
                        instance_shape:
                          type:
                            - object
                            - "null"
                          properties:
                            vcpus:
                              type:
                                - number
                                - "null"
                              minimum: 0
                              maximum: 4096
                            memory_gb:
                              type:
                                - number
                                - "null"
                              minimum: 0
                              maximum: 65536
                          description: This run's limits. Zero leaves the server's own.
                        contract:
                          description: A contract, or the name of a preset such as `fix-and-prove@2`.
                    instance_shape:
                      type:
                        - object
                        - "null"
                      properties:
                        vcpus:
                          type:
                            - number
                            - "null"
                          minimum: 0
                          maximum: 4096
                        memory_gb:
                          type:
                            - number
                            - "null"
                          minimum: 0
                          maximum: 65536
                      description: This run's limits. Zero leaves the server's own.
                    contract:
                      description: A contract, or the name of a preset such as `fix-and-prove@2`.
                  title: Stock payload
                  description: What Warp's dispatch.py makes of the raw payload.
      security:
        - token: []
      responses:
        "200":
          description: A repeat. The first body stands.
          content:
            application/json:
              schema:
                type: object
                required:
                  - run_id
                  - execution_id
                  - state
                properties:
                  run_id:
                    type: string
                  execution_id:
                    type: string
                  state:
                    type: string
                    enum:
                      - queued
                      - starting
                      - running
                      - reporting
                      - finished
                description: A repeat. The first body stands.
        "202":
          description: Accepted.
          content:
            application/json:
              schema:
                type: object
                required:
                  - run_id
                  - execution_id
                  - state
                properties:
                  run_id:
                    type: string
                  execution_id:
                    type: string
                  state:
                    type: string
                    enum:
                      - queued
                      - starting
                      - running
                      - reporting
                      - finished
                description: Accepted.
        "400":
          description: The body is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `dispatch`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "413":
          description: The body is over 8 MiB.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "503":
          description: 100,000 executions are queued.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "507":
          description: The disk refused the write, and nothing was recorded.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /oz/cancel:
    post:
      operationId: cancel
      summary: Cancel an execution
      tags:
        - Worker
      description: Answers at once, also for a finished or unknown run. An empty
        `execution_id` means the current one.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
                - run_id
              properties:
                run_id:
                  type: string
                  minLength: 1
                  maxLength: 256
                  pattern: ^[^\x00-\x1f\x7f]*$
                  description: The run. A follow-up reuses it.
                execution_id:
                  type:
                    - string
                    - "null"
                  minLength: 0
                  maxLength: 256
                  pattern: ^[^\x00-\x1f\x7f]*$
                  description: One dispatch of the run. It may be empty.
                force:
                  type:
                    - boolean
                    - "null"
                  description: Kill at once, with no time for a snapshot.
      security:
        - token: []
      responses:
        "202":
          description: Recorded.
          content:
            application/json:
              schema:
                type: object
                required:
                  - run_id
                  - execution_id
                  - state
                properties:
                  run_id:
                    type: string
                  execution_id:
                    type: string
                  state:
                    type:
                      - string
                      - "null"
                    enum:
                      - queued
                      - starting
                      - running
                      - reporting
                      - finished
                      - null
                    description: Null if the cancel is kept for a dispatch that has not come yet.
                description: Recorded.
        "400":
          description: The body is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `dispatch`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "507":
          description: The disk refused the write. A known execution is stopped all the
            same, unless the runtime restarts first.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs:
    get:
      operationId: listRuns
      summary: List runs, newest first
      tags:
        - Runs
      description: Each run appears once, as its latest execution.
      parameters:
        - schema:
            type: string
            enum:
              - queued
              - starting
              - running
              - reporting
              - finished
          in: query
          name: state
          required: false
        - schema:
            type: string
            enum:
              - completed
              - failed
              - cancelled
              - timed_out
          in: query
          name: outcome
          required: false
        - schema:
            type: string
            enum:
              - pending
              - passed
              - blocked
              - waived
          in: query
          name: verdict
          required: false
        - schema:
            type: string
          in: query
          name: worker_id
          required: false
        - schema:
            type: string
          in: query
          name: owner
          required: false
          description: Such as `team:7`.
        - schema:
            type: string
            maxLength: 256
            pattern: ^[^\x00]*$
          in: query
          name: q
          required: false
          description: The start of a run's id, or any part of its title.
        - schema:
            type: string
          in: query
          name: since
          required: false
          description: Queued since this RFC 3339 time, or within this duration, such as
            `2h`.
        - schema:
            type: integer
            minimum: 1
            maximum: 1000
            default: 50
          in: query
          name: limit
          required: false
        - schema:
            type: string
          in: query
          name: cursor
          required: false
          description: The `next_cursor` of the page before.
      security:
        - token: []
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required:
                  - runs
                  - next_cursor
                properties:
                  runs:
                    type: array
                    items:
                      $ref: "#/components/schemas/Run"
                  next_cursor:
                    type:
                      - string
                      - "null"
                description: A page.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}:
    get:
      operationId: getRun
      summary: Show a run
      tags:
        - Runs
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: query
          name: wait
          required: false
          description: Holds the reply until it is finished and its verdict is settled,
            for up to this duration.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The execution, finished or not.
          content:
            application/json:
              schema:
                type: object
                required:
                  - run_id
                  - execution_id
                  - title
                  - worker_id
                  - owner
                  - parent_run_id
                  - metadata
                  - state
                  - queue_position
                  - outcome
                  - exit_code
                  - failure
                  - stop_reason
                  - report
                  - verdict
                  - images
                  - environment_id
                  - prebuild
                  - env_names
                  - sandbox
                  - warp
                  - log_bytes
                  - last_output_at
                  - deadline_at
                  - queued_at
                  - starting_at
                  - running_at
                  - reporting_at
                  - finished_at
                  - executions
                  - children
                properties:
                  run_id:
                    type: string
                  execution_id:
                    type: string
                  title:
                    type: string
                  worker_id:
                    type:
                      - string
                      - "null"
                  owner:
                    type:
                      - string
                      - "null"
                    description: Such as `team:7`. Only the raw payload has it.
                  parent_run_id:
                    type:
                      - string
                      - "null"
                    description: The run that started this one.
                  metadata:
                    type: object
                    additionalProperties:
                      type: string
                    description: The `WARP_METADATA_<KEY>` variables, with their keys in lower case.
                  state:
                    type: string
                    enum:
                      - queued
                      - starting
                      - running
                      - reporting
                      - finished
                  queue_position:
                    type:
                      - integer
                      - "null"
                    description: While queued. 1 is next.
                  outcome:
                    type:
                      - string
                      - "null"
                    enum:
                      - completed
                      - failed
                      - cancelled
                      - timed_out
                      - null
                  exit_code:
                    type:
                      - integer
                      - "null"
                  failure:
                    type:
                      - object
                      - "null"
                    required:
                      - reason
                      - message
                      - hint
                    properties:
                      reason:
                        type: string
                        enum:
                          - image_pull
                          - sidecar_prep
                          - unschedulable
                          - container_create
                          - container_start
                          - container_exit
                          - container_oom
                          - container_lost
                          - container_evicted
                          - container_deleted
                          - container_stopped
                          - container_stuck
                          - disk_full
                          - timeout
                          - restored
                          - secrets_lost
                      message:
                        type: string
                      hint:
                        type: string
                  stop_reason:
                    type:
                      - string
                      - "null"
                    enum:
                      - cancel
                      - cancelled_at_warp
                      - superseded
                      - timeout
                      - idle
                      - budget
                      - disk_full
                      - null
                    description: Why the runtime was asked, or decided, to stop it.
                  report:
                    type: object
                    required:
                      - state
                      - attempts
                      - via
                      - error
                    properties:
                      state:
                        type: string
                        enum:
                          - pending
                          - sent
                          - rejected
                          - abandoned
                          - superseded
                      attempts:
                        type: integer
                      via:
                        type:
                          - string
                          - "null"
                        enum:
                          - cli
                          - http
                          - null
                      error:
                        type:
                          - string
                          - "null"
                        description: Why the last attempt failed.
                  verdict:
                    type:
                      - string
                      - "null"
                    enum:
                      - pending
                      - passed
                      - blocked
                      - waived
                      - null
                    description: Null with no contract.
                  images:
                    type: array
                    items:
                      type: object
                      required:
                        - image
                        - id
                        - mount_path
                        - read_write
                        - unchecked
                        - pull
                      properties:
                        image:
                          type: string
                        id:
                          type:
                            - string
                            - "null"
                          description: The id that ran.
                        mount_path:
                          type:
                            - string
                            - "null"
                          description: Null for the task image.
                        read_write:
                          type: boolean
                        unchecked:
                          type: boolean
                          description: The registry was unavailable, so the cached image ran.
                        pull:
                          type:
                            - object
                            - "null"
                          required:
                            - done_bytes
                            - total_bytes
                          properties:
                            done_bytes:
                              type: integer
                            total_bytes:
                              type: integer
                          description: While it is pulled.
                    description: The task image, then each sidecar.
                  environment_id:
                    type:
                      - string
                      - "null"
                    description: The run's environment at Warp.
                  prebuild:
                    type:
                      - string
                      - "null"
                    description: The name of the prebuild that it started from.
                  env_names:
                    type: array
                    items:
                      type: string
                  sandbox:
                    type:
                      - string
                      - "null"
                    description: The sandbox's name on the engine, until it is removed.
                  warp:
                    type: object
                    required:
                      - state
                      - link
                    properties:
                      state:
                        type:
                          - string
                          - "null"
                      link:
                        type:
                          - string
                          - "null"
                    description: What Warp showed when it was last asked.
                  log_bytes:
                    type: integer
                    description: All output so far, including any that was dropped.
                  last_output_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  deadline_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  queued_at:
                    type: string
                    format: date-time
                  starting_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  running_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  reporting_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  finished_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                  executions:
                    type: array
                    items:
                      $ref: "#/components/schemas/Run"
                    description: All of them, oldest first.
                  children:
                    type: array
                    items:
                      type: string
                    description: The ids of the runs that this one started.
                description: The execution, finished or not.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/prompt:
    get:
      operationId: getPrompt
      summary: Show a run's prompt
      tags:
        - Runs
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: With secrets masked.
          content:
            application/json:
              schema:
                type: object
                required:
                  - prompt
                properties:
                  prompt:
                    type: string
                description: With secrets masked.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/logs:
    get:
      operationId: getLogs
      summary: Read a run's log
      tags:
        - Runs
      description: 'Standard output and error together, with secrets masked. With
        `Accept: text/event-stream`, each event has `{"text"}` as its data,
        `Last-Event-ID` resumes the same execution, and an `end` event closes
        the log.'
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: boolean
          in: query
          name: follow
          required: false
          description: Go on until it is finished. The default for events.
        - schema:
            type: integer
            minimum: 0
          in: query
          name: tail
          required: false
          description: Start this many lines from the end.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The log.
          content:
            text/plain:
              schema:
                type: string
            text/event-stream:
              schema:
                type: string
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/events:
    get:
      operationId: getRunEvents
      summary: Show a run's timeline
      tags:
        - Runs
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, all.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required:
                  - events
                properties:
                  events:
                    type: array
                    items:
                      $ref: "#/components/schemas/Event"
                description: Oldest first.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/events:
    get:
      operationId: followEvents
      summary: Follow the events of all runs
      tags:
        - Runs
      description: Server-sent events, each with an Event as its data. They start now,
        or after `Last-Event-ID` or `after`.
      parameters:
        - schema:
            type: integer
            minimum: 0
          in: query
          name: after
          required: false
          description: An event's id.
      security:
        - token: []
      responses:
        "200":
          description: A stream with no end.
          content:
            text/event-stream:
              schema:
                type: string
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /healthz:
    get:
      operationId: health
      summary: Is the server alive?
      tags:
        - Server
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema:
                type: object
                required:
                  - status
                properties:
                  status:
                    type: string
                    enum:
                      - ok
                description: It is.
  /readyz:
    get:
      operationId: readiness
      summary: Can the server launch agents?
      tags:
        - Server
      description: Dispatches are accepted either way, unless they need a preset that
        is missing.
      security: []
      responses:
        "200":
          description: It is.
          content:
            application/json:
              schema:
                type: object
                required:
                  - status
                properties:
                  status:
                    type: string
                    enum:
                      - ok
                description: It is.
        "503":
          description: The engine is down, its firewall rule is not in place, the disk is
            low, or a setting names a missing preset; `detail` says which.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/status:
    get:
      operationId: status
      summary: Show the server's state
      tags:
        - Server
      security:
        - token: []
      responses:
        "200":
          description: The server's state.
          content:
            application/json:
              schema:
                type: object
                required:
                  - version
                  - caller
                  - engine
                  - obstacles
                  - preset_faults
                  - draining
                  - capacity
                  - queued
                  - starting
                  - running
                  - reporting
                  - finished
                  - standbys
                  - strays
                properties:
                  version:
                    type: string
                  caller:
                    type: object
                    required:
                      - name
                      - scope
                    properties:
                      name:
                        type: string
                      scope:
                        type: string
                        enum:
                          - dispatch
                          - metrics
                          - read
                          - admin
                    description: The token that asked.
                  engine:
                    type: object
                    required:
                      - name
                      - up
                      - description
                      - warnings
                    properties:
                      name:
                        type: string
                      up:
                        type: boolean
                      description:
                        type:
                          - string
                          - "null"
                      warnings:
                        type: array
                        items:
                          type: string
                  obstacles:
                    type: array
                    items:
                      type: string
                    description: Why nothing can be launched. Empty when ready.
                  preset_faults:
                    type: array
                    items:
                      type: string
                    description: Settings whose preset is missing or unusable, so that their
                      dispatches are refused. Empty when ready.
                  draining:
                    type: boolean
                  capacity:
                    type:
                      - integer
                      - "null"
                    description: How many agents may run at once. Null until the engine has been
                      reached.
                  queued:
                    type: integer
                  starting:
                    type: integer
                  running:
                    type: integer
                  reporting:
                    type: integer
                    description: Ended, with the report to Warp or the last of the log still owed.
                  finished:
                    type: integer
                  standbys:
                    type: integer
                  strays:
                    type: array
                    items:
                      type: string
                    description: Launched sandboxes that the database does not know.
                description: The server's state.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/drain:
    put:
      operationId: drain
      summary: Stop launching; dispatches still queue
      tags:
        - Server
      security:
        - token: []
      responses:
        "200":
          description: The server's state.
          content:
            application/json:
              schema:
                type: object
                required:
                  - version
                  - caller
                  - engine
                  - obstacles
                  - preset_faults
                  - draining
                  - capacity
                  - queued
                  - starting
                  - running
                  - reporting
                  - finished
                  - standbys
                  - strays
                properties:
                  version:
                    type: string
                  caller:
                    type: object
                    required:
                      - name
                      - scope
                    properties:
                      name:
                        type: string
                      scope:
                        type: string
                        enum:
                          - dispatch
                          - metrics
                          - read
                          - admin
                    description: The token that asked.
                  engine:
                    type: object
                    required:
                      - name
                      - up
                      - description
                      - warnings
                    properties:
                      name:
                        type: string
                      up:
                        type: boolean
                      description:
                        type:
                          - string
                          - "null"
                      warnings:
                        type: array
                        items:
                          type: string
                  obstacles:
                    type: array
                    items:
                      type: string
                    description: Why nothing can be launched. Empty when ready.
                  preset_faults:
                    type: array
                    items:
                      type: string
                    description: Settings whose preset is missing or unusable, so that their
                      dispatches are refused. Empty when ready.
                  draining:
                    type: boolean
                  capacity:
                    type:
                      - integer
                      - "null"
                    description: How many agents may run at once. Null until the engine has been
                      reached.
                  queued:
                    type: integer
                  starting:
                    type: integer
                  running:
                    type: integer
                  reporting:
                    type: integer
                    description: Ended, with the report to Warp or the last of the log still owed.
                  finished:
                    type: integer
                  standbys:
                    type: integer
                  strays:
                    type: array
                    items:
                      type: string
                    description: Launched sandboxes that the database does not know.
                description: The server's state.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    delete:
      operationId: resume
      summary: Launch again after a drain
      tags:
        - Server
      security:
        - token: []
      responses:
        "200":
          description: The server's state.
          content:
            application/json:
              schema:
                type: object
                required:
                  - version
                  - caller
                  - engine
                  - obstacles
                  - preset_faults
                  - draining
                  - capacity
                  - queued
                  - starting
                  - running
                  - reporting
                  - finished
                  - standbys
                  - strays
                properties:
                  version:
                    type: string
                  caller:
                    type: object
                    required:
                      - name
                      - scope
                    properties:
                      name:
                        type: string
                      scope:
                        type: string
                        enum:
                          - dispatch
                          - metrics
                          - read
                          - admin
                    description: The token that asked.
                  engine:
                    type: object
                    required:
                      - name
                      - up
                      - description
                      - warnings
                    properties:
                      name:
                        type: string
                      up:
                        type: boolean
                      description:
                        type:
                          - string
                          - "null"
                      warnings:
                        type: array
                        items:
                          type: string
                  obstacles:
                    type: array
                    items:
                      type: string
                    description: Why nothing can be launched. Empty when ready.
                  preset_faults:
                    type: array
                    items:
                      type: string
                    description: Settings whose preset is missing or unusable, so that their
                      dispatches are refused. Empty when ready.
                  draining:
                    type: boolean
                  capacity:
                    type:
                      - integer
                      - "null"
                    description: How many agents may run at once. Null until the engine has been
                      reached.
                  queued:
                    type: integer
                  starting:
                    type: integer
                  running:
                    type: integer
                  reporting:
                    type: integer
                    description: Ended, with the report to Warp or the last of the log still owed.
                  finished:
                    type: integer
                  standbys:
                    type: integer
                  strays:
                    type: array
                    items:
                      type: string
                    description: Launched sandboxes that the database does not know.
                description: The server's state.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/statistics:
    get:
      operationId: statistics
      summary: Show outcomes and start latency over time
      tags:
        - Server
      description: An execution stays counted after retention has removed it.
      parameters:
        - schema:
            type: string
            enum:
              - 1h
              - 24h
              - 7d
              - 30d
          in: query
          name: range
          required: false
          description: How far back. By default, `24h`.
      security:
        - token: []
      responses:
        "200":
          description: The range, as a whole and bucket by bucket.
          content:
            application/json:
              schema:
                type: object
                required:
                  - range
                  - bucket_seconds
                  - total
                  - buckets
                properties:
                  range:
                    type: string
                    enum:
                      - 1h
                      - 24h
                      - 7d
                      - 30d
                  bucket_seconds:
                    type: integer
                  total:
                    type: object
                    required:
                      - outcomes
                      - starts
                      - start_p50_ms
                      - start_p95_ms
                    properties:
                      outcomes:
                        type: object
                        required:
                          - completed
                          - failed
                          - cancelled
                          - timed_out
                        properties:
                          completed:
                            type: integer
                          failed:
                            type: integer
                          cancelled:
                            type: integer
                          timed_out:
                            type: integer
                        description: Executions that ended.
                      starts:
                        type: integer
                        description: Agents that started.
                      start_p50_ms:
                        type:
                          - integer
                          - "null"
                        description: The median time from dispatch to start, queue included, to about
                          5%.
                      start_p95_ms:
                        type:
                          - integer
                          - "null"
                        description: Its 95th percentile. Both are null with no starts.
                  buckets:
                    type: array
                    items:
                      type: object
                      required:
                        - at
                        - outcomes
                        - starts
                        - start_p50_ms
                        - start_p95_ms
                      properties:
                        at:
                          type: string
                          format: date-time
                        outcomes:
                          type: object
                          required:
                            - completed
                            - failed
                            - cancelled
                            - timed_out
                          properties:
                            completed:
                              type: integer
                            failed:
                              type: integer
                            cancelled:
                              type: integer
                            timed_out:
                              type: integer
                          description: Executions that ended.
                        starts:
                          type: integer
                          description: Agents that started.
                        start_p50_ms:
                          type:
                            - integer
                            - "null"
                          description: The median time from dispatch to start, queue included, to about
                            5%.
                        start_p95_ms:
                          type:
                            - integer
                            - "null"
                          description: Its 95th percentile. Both are null with no starts.
                    description: Oldest first, each from its `at`. The last is still filling.
                description: The range, as a whole and bucket by bucket.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /metrics:
    get:
      operationId: metrics
      summary: Metrics for Prometheus
      tags:
        - Server
      security:
        - token: []
      responses:
        "200":
          description: The text format.
          content:
            text/plain:
              schema:
                type: string
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `metrics`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/prebuilds:
    get:
      operationId: listPrebuilds
      summary: List the prebuilds
      tags:
        - Prebuilds
      security:
        - token: []
      responses:
        "200":
          description: The prebuilds in the settings.
          content:
            application/json:
              schema:
                type: object
                required:
                  - prebuilds
                  - suggestions
                properties:
                  prebuilds:
                    type: array
                    items:
                      type: object
                      required:
                        - name
                        - environment_id
                        - image
                        - repos
                        - access
                        - state
                        - error
                        - built_at
                        - expires_at
                        - size_bytes
                        - first_setup_ms
                        - repeat_setup_ms
                        - standbys
                        - executions
                        - served
                      properties:
                        name:
                          type: string
                        environment_id:
                          type: string
                        image:
                          type: string
                        repos:
                          type: array
                          items:
                            type: string
                        access:
                          type: string
                          enum:
                            - checked
                            - shared
                        state:
                          type: string
                          enum:
                            - building
                            - ready
                            - failed
                          description: While it is `building` or `failed`, its last good build may still
                            serve.
                        error:
                          type:
                            - string
                            - "null"
                          description: Why the last build failed.
                        built_at:
                          type:
                            - string
                            - "null"
                          format: date-time
                          description: When the last good build ended.
                        expires_at:
                          type:
                            - string
                            - "null"
                          format: date-time
                          description: When that build stops serving.
                        size_bytes:
                          type:
                            - integer
                            - "null"
                          description: The size of the files that it wrote.
                        first_setup_ms:
                          type:
                            - integer
                            - "null"
                          description: How long it took to clone and set up.
                        repeat_setup_ms:
                          type:
                            - integer
                            - "null"
                          description: How long it took to set up again, as each run does.
                        standbys:
                          type:
                            - integer
                            - "null"
                          description: How many are ready. Null where runs start from an image.
                        executions:
                          type: integer
                          description: Those of its environment and image. Among the newest 1,000
                            executions.
                        served:
                          type: integer
                          description: How many of those had the prebuild.
                      description: A prebuild.
                  suggestions:
                    type: array
                    items:
                      type: object
                      required:
                        - environment_id
                        - image
                        - executions
                        - settings
                      properties:
                        environment_id:
                          type: string
                        image:
                          type: string
                        executions:
                          type: integer
                          description: Among the newest 1,000 executions.
                        settings:
                          type: string
                          description: YAML for the settings file, to be completed.
                    description: The busiest environments that have no prebuild.
                description: The prebuilds in the settings.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/prebuilds/{name}:
    get:
      operationId: getPrebuild
      summary: Show a prebuild and its log
      tags:
        - Prebuilds
      parameters:
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The prebuild.
          content:
            application/json:
              schema:
                type: object
                required:
                  - name
                  - environment_id
                  - image
                  - repos
                  - access
                  - state
                  - error
                  - built_at
                  - expires_at
                  - size_bytes
                  - first_setup_ms
                  - repeat_setup_ms
                  - standbys
                  - executions
                  - served
                  - log
                properties:
                  name:
                    type: string
                  environment_id:
                    type: string
                  image:
                    type: string
                  repos:
                    type: array
                    items:
                      type: string
                  access:
                    type: string
                    enum:
                      - checked
                      - shared
                  state:
                    type: string
                    enum:
                      - building
                      - ready
                      - failed
                    description: While it is `building` or `failed`, its last good build may still
                      serve.
                  error:
                    type:
                      - string
                      - "null"
                    description: Why the last build failed.
                  built_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                    description: When the last good build ended.
                  expires_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                    description: When that build stops serving.
                  size_bytes:
                    type:
                      - integer
                      - "null"
                    description: The size of the files that it wrote.
                  first_setup_ms:
                    type:
                      - integer
                      - "null"
                    description: How long it took to clone and set up.
                  repeat_setup_ms:
                    type:
                      - integer
                      - "null"
                    description: How long it took to set up again, as each run does.
                  standbys:
                    type:
                      - integer
                      - "null"
                    description: How many are ready. Null where runs start from an image.
                  executions:
                    type: integer
                    description: Those of its environment and image. Among the newest 1,000
                      executions.
                  served:
                    type: integer
                    description: How many of those had the prebuild.
                  log:
                    type: string
                    description: The last 256 KiB from the build under way, or else the last one,
                      masked.
                description: The prebuild.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: The settings have no prebuild of that name.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: rebuildPrebuild
      summary: Build a prebuild again
      tags:
        - Prebuilds
      description: The build starts after any that is under way. The last good build
        serves until it succeeds.
      parameters:
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "202":
          description: A prebuild.
          content:
            application/json:
              schema:
                type: object
                required:
                  - name
                  - environment_id
                  - image
                  - repos
                  - access
                  - state
                  - error
                  - built_at
                  - expires_at
                  - size_bytes
                  - first_setup_ms
                  - repeat_setup_ms
                  - standbys
                  - executions
                  - served
                properties:
                  name:
                    type: string
                  environment_id:
                    type: string
                  image:
                    type: string
                  repos:
                    type: array
                    items:
                      type: string
                  access:
                    type: string
                    enum:
                      - checked
                      - shared
                  state:
                    type: string
                    enum:
                      - building
                      - ready
                      - failed
                    description: While it is `building` or `failed`, its last good build may still
                      serve.
                  error:
                    type:
                      - string
                      - "null"
                    description: Why the last build failed.
                  built_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                    description: When the last good build ended.
                  expires_at:
                    type:
                      - string
                      - "null"
                    format: date-time
                    description: When that build stops serving.
                  size_bytes:
                    type:
                      - integer
                      - "null"
                    description: The size of the files that it wrote.
                  first_setup_ms:
                    type:
                      - integer
                      - "null"
                    description: How long it took to clone and set up.
                  repeat_setup_ms:
                    type:
                      - integer
                      - "null"
                    description: How long it took to set up again, as each run does.
                  standbys:
                    type:
                      - integer
                      - "null"
                    description: How many are ready. Null where runs start from an image.
                  executions:
                    type: integer
                    description: Those of its environment and image. Among the newest 1,000
                      executions.
                  served:
                    type: integer
                    description: How many of those had the prebuild.
                description: A prebuild.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: The settings have no prebuild of that name.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/contract:
    get:
      operationId: getContract
      summary: Show a run's contract, verdict and handoff
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The contract, and how the execution stands against it at its last
            verification.
          content:
            application/json:
              schema:
                type: object
                required:
                  - contract
                  - digest
                  - source
                  - verdict
                  - harness
                  - hooks
                  - turn
                  - refusals
                  - handoff
                  - verification_id
                  - reasons
                  - criteria
                  - rules
                  - cost_usd
                  - workspace_kept_until
                properties:
                  contract:
                    type: object
                    additionalProperties: true
                    description: The execution's copy, with defaults filled in.
                  digest:
                    type: string
                  source:
                    type: string
                    description: Where it came from, with the version of a preset.
                  verdict:
                    type: string
                    enum:
                      - pending
                      - passed
                      - blocked
                      - waived
                  harness:
                    type: string
                  hooks:
                    type: array
                    items:
                      type: string
                    description: "The kinds of hook that have fired: `claude`, `codex`, `warp`."
                  turn:
                    type: integer
                  refusals:
                    type: integer
                    description: In this turn.
                  handoff:
                    type:
                      - object
                      - "null"
                    required:
                      - status
                      - summary
                      - source
                    properties:
                      status:
                        type: string
                        enum:
                          - success
                          - failure
                      summary:
                        type: string
                        description: Markdown, with secrets masked.
                      source:
                        type: string
                        enum:
                          - finish_task
                          - warp
                          - runtime
                        description: The agent's own call, the run's state at Warp, or the runtime in
                          the agent's place.
                    description: This turn's.
                  verification_id:
                    type:
                      - integer
                      - "null"
                    description: The last verification, which gave `reasons`, `criteria` and
                      `rules`.
                  reasons:
                    type: array
                    items:
                      type: object
                      required:
                        - code
                        - subject
                        - message
                      properties:
                        code:
                          type: string
                          enum:
                            - check
                            - no_handoff
                            - summary
                            - reported_failure
                            - rule
                            - not_pushed
                            - worktree
                            - budget
                            - outcome
                        subject:
                          type:
                            - string
                            - "null"
                        message:
                          type: string
                    description: Why the work is not done. Empty for a pass.
                  criteria:
                    type: array
                    items:
                      type: object
                      required:
                        - id
                        - description
                        - check
                        - status
                      properties:
                        id:
                          type: string
                        description:
                          type: string
                        check:
                          type:
                            - string
                            - "null"
                        status:
                          type: string
                          enum:
                            - met
                            - unmet
                            - unproven
                  rules:
                    type: array
                    items:
                      type: object
                      required:
                        - constraint
                        - rule
                        - enforced_by
                        - violated
                        - detail
                      properties:
                        constraint:
                          type: string
                        rule:
                          type:
                            - string
                            - "null"
                          enum:
                            - deny_network
                            - deny_destructive_bash
                            - deny_install
                            - read_only
                            - deny_mcp_mutation
                            - deny_api_mutation
                            - protect_paths
                            - null
                          description: Null if no rule could be inferred from the description.
                        enforced_by:
                          type: array
                          items:
                            type: string
                            enum:
                              - container
                              - hooks
                              - verification
                          description: Empty if nothing enforced it.
                        violated:
                          type: boolean
                        detail:
                          type: string
                    description: How each hard rule was really enforced.
                  cost_usd:
                    type:
                      - number
                      - "null"
                  workspace_kept_until:
                    type:
                      - string
                      - "null"
                    format: date-time
                    description: After the exit, until when a blocked run can be checked again.
                description: The contract, and how the execution stands against it at its last
                  verification.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run, or it has no contract.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/verifications:
    get:
      operationId: listVerifications
      summary: Show a run's history of verifications and waivers
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, all.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required:
                  - verifications
                properties:
                  verifications:
                    type: array
                    items:
                      $ref: "#/components/schemas/Verification"
                description: Oldest first.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: verify
      summary: Check a run again
      tags:
        - Contracts
      description: Answers when the checks have run. With `regrade` it runs nothing,
        and adds a diagnostic.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                regrade:
                  type: integer
                  description: The id of an entry whose evidence is graded by today's grader.
                contract:
                  description: "With `regrade`: another contract, or a preset's name, to grade
                    under."
              additionalProperties: false
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "201":
          description: The new entry.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verification"
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The run has no contract, or no workspace.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "503":
          description: The engine is down, or the agent exited meanwhile.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/waiver:
    post:
      operationId: waive
      summary: Let a blocked run through
      tags:
        - Contracts
      description: The waiver holds for the work that was blocked, and not for later
        changes. After the exit, the workspace is removed once a last checkpoint
        has been taken.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
                - reason
              properties:
                reason:
                  type: string
                  maxLength: 4000
                verification_id:
                  type: integer
                  description: The verification that is meant to be waived.
              additionalProperties: false
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "201":
          description: The new entry.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Verification"
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The run is not blocked, another verification blocks it, or its work
            has changed since.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "503":
          description: The engine is down.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/diff:
    get:
      operationId: getDiff
      summary: Get an execution's changes as a patch
      tags:
        - Contracts
      description: Its commits, uncommitted changes and new files, with secrets
        masked. Comments at its start say where to apply it, and what it leaves
        out.
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: query
          name: repository
          required: false
          description: Only this repository's changes, with paths relative to it.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: A patch for `git apply`. It is empty if nothing has changed.
          headers:
            oz-omitted:
              schema:
                type: integer
              description: How many changes it leaves out.
          content:
            text/x-diff:
              schema:
                type: string
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run, or it has no diff.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/changes:
    get:
      operationId: getChanges
      summary: Show an execution's changes by file
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: An execution's changes by file, with secrets masked.
          content:
            application/json:
              schema:
                type: object
                required:
                  - taken_at
                  - final
                  - repositories
                  - files
                  - omitted
                  - omissions
                  - checkpoint
                properties:
                  taken_at:
                    type: string
                    format: date-time
                  final:
                    type: boolean
                    description: False while the agent can still change them.
                  repositories:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - base
                        - head
                      properties:
                        path:
                          type: string
                          description: Relative to /workspace.
                        base:
                          type:
                            - string
                            - "null"
                          description: The commit that the run began from. Null if the run made the
                            repository.
                        head:
                          type:
                            - string
                            - "null"
                  files:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - old_path
                        - status
                        - old_mode
                        - new_mode
                        - binary
                        - additions
                        - deletions
                        - hunks
                      properties:
                        path:
                          type: string
                          description: Relative to /workspace.
                        old_path:
                          type:
                            - string
                            - "null"
                          description: Where a renamed file was.
                        status:
                          type: string
                          enum:
                            - added
                            - modified
                            - deleted
                            - renamed
                        old_mode:
                          type:
                            - string
                            - "null"
                          description: As git writes it, such as `100644`.
                        new_mode:
                          type:
                            - string
                            - "null"
                        binary:
                          type: boolean
                        additions:
                          type: integer
                        deletions:
                          type: integer
                        hunks:
                          type: string
                          description: A unified diff, from its first `@@` on. Empty for a binary file.
                  omitted:
                    type: integer
                    description: How many changes are left out.
                  omissions:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - why
                        - message
                      properties:
                        path:
                          type: string
                          description: Relative to /workspace.
                        why:
                          type: string
                          enum:
                            - too_large
                            - over_limit
                            - secret
                            - unreadable
                            - no_original
                            - other_branch
                            - submodule
                            - filtered
                        message:
                          type: string
                          description: Completes "It is left out, because …".
                    description: The first 200 of them.
                  checkpoint:
                    type:
                      - integer
                      - "null"
                    description: The last checkpoint, which is taken if anything is left out.
                description: An execution's changes by file, with secrets masked.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run, or it has no diff.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/documents:
    get:
      operationId: listDocuments
      summary: List a run's documents
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The current revision of each.
          content:
            application/json:
              schema:
                type: object
                required:
                  - documents
                properties:
                  documents:
                    type: array
                    items:
                      type: object
                      required:
                        - key
                        - revision
                        - url
                        - digest
                        - size
                        - execution_id
                        - saved_at
                      properties:
                        key:
                          type: string
                        revision:
                          type: integer
                        url:
                          type: string
                          description: The canonical link. It shows the current revision.
                        digest:
                          type: string
                        size:
                          type: integer
                        execution_id:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                description: The current revision of each.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/documents/{key}:
    get:
      operationId: getDocument
      summary: Read a document
      tags:
        - Contracts
      parameters:
        - schema:
            type: integer
            minimum: 1
          in: query
          name: revision
          required: false
          description: By default, the current one.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
        - schema:
            type: string
          in: path
          name: key
          required: true
      security:
        - token: []
      responses:
        "200":
          description: Markdown, with secrets masked.
          content:
            application/json:
              schema:
                type: object
                required:
                  - key
                  - revision
                  - url
                  - digest
                  - size
                  - execution_id
                  - saved_at
                  - content
                properties:
                  key:
                    type: string
                  revision:
                    type: integer
                  url:
                    type: string
                    description: The canonical link. It shows the current revision.
                  digest:
                    type: string
                  size:
                    type: integer
                  execution_id:
                    type: string
                  saved_at:
                    type: string
                    format: date-time
                  content:
                    type: string
                description: Markdown, with secrets masked.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/checkpoints:
    get:
      operationId: listCheckpoints
      summary: List a run's checkpoints
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, all.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required:
                  - checkpoints
                  - failures
                  - obstacle
                properties:
                  checkpoints:
                    type: array
                    items:
                      type: object
                      required:
                        - id
                        - execution_id
                        - at
                        - trigger
                        - reason
                        - by
                        - files
                        - bytes
                        - added
                        - modified
                        - deleted
                        - omitted
                        - stored_bytes
                        - duration_ms
                        - restorable
                      properties:
                        id:
                          type: integer
                        execution_id:
                          type: string
                        at:
                          type: string
                          format: date-time
                        trigger:
                          type: string
                          enum:
                            - risk
                            - request
                            - restore
                            - last
                        reason:
                          type:
                            - string
                            - "null"
                        by:
                          type:
                            - string
                            - "null"
                        files:
                          type: integer
                          description: Files and links that it covers.
                        bytes:
                          type: integer
                          description: Their size.
                        added:
                          type: integer
                          description: Paths that are new since the checkpoint before it.
                        modified:
                          type: integer
                          description: Paths whose content, mode or kind changed.
                        deleted:
                          type: integer
                          description: Paths that went.
                        omitted:
                          type: integer
                          description: Paths that it leaves out, each with all that is under it.
                        stored_bytes:
                          type: integer
                          description: What it added to the store.
                        duration_ms:
                          type: integer
                        restorable:
                          type: boolean
                          description: Whether its workspace can be reached now.
                  failures:
                    type: array
                    items:
                      type: object
                      required:
                        - execution_id
                        - at
                        - trigger
                        - by
                        - message
                      properties:
                        execution_id:
                          type: string
                        at:
                          type: string
                          format: date-time
                        trigger:
                          type: string
                          enum:
                            - risk
                            - request
                            - restore
                            - last
                        by:
                          type:
                            - string
                            - "null"
                        message:
                          type: string
                    description: The last 50 that could not be taken.
                  obstacle:
                    type:
                      - string
                      - "null"
                    description: Why no checkpoint can be taken now.
                description: Oldest first.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: takeCheckpoint
      summary: Take a checkpoint of a run's workspace
      tags:
        - Contracts
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                reason:
                  type: string
                  maxLength: 500
              additionalProperties: false
      parameters:
        - schema:
            type: string
          in: query
          name: execution_id
          required: false
          description: Which execution. By default, the latest.
        - schema:
            type: string
          in: path
          name: run_id
          required: true
      security:
        - token: []
      responses:
        "201":
          description: The checkpoint.
          content:
            application/json:
              schema:
                type: object
                required:
                  - id
                  - execution_id
                  - at
                  - trigger
                  - reason
                  - by
                  - files
                  - bytes
                  - added
                  - modified
                  - deleted
                  - omitted
                  - stored_bytes
                  - duration_ms
                  - restorable
                  - changes
                  - omissions
                properties:
                  id:
                    type: integer
                  execution_id:
                    type: string
                  at:
                    type: string
                    format: date-time
                  trigger:
                    type: string
                    enum:
                      - risk
                      - request
                      - restore
                      - last
                  reason:
                    type:
                      - string
                      - "null"
                  by:
                    type:
                      - string
                      - "null"
                  files:
                    type: integer
                    description: Files and links that it covers.
                  bytes:
                    type: integer
                    description: Their size.
                  added:
                    type: integer
                    description: Paths that are new since the checkpoint before it.
                  modified:
                    type: integer
                    description: Paths whose content, mode or kind changed.
                  deleted:
                    type: integer
                    description: Paths that went.
                  omitted:
                    type: integer
                    description: Paths that it leaves out, each with all that is under it.
                  stored_bytes:
                    type: integer
                    description: What it added to the store.
                  duration_ms:
                    type: integer
                  restorable:
                    type: boolean
                    description: Whether its workspace can be reached now.
                  changes:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - change
                      properties:
                        path:
                          type: string
                        change:
                          type: string
                          enum:
                            - added
                            - modified
                            - deleted
                    description: The first 200, with secrets masked.
                  omissions:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - why
                      properties:
                        path:
                          type: string
                        why:
                          type: string
                          enum:
                            - excluded
                            - too_large
                            - unreadable
                            - special
                            - mount
                    description: The first 200, with secrets masked.
                description: The checkpoint.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The run has no contract or no workspace, or a limit was met.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "503":
          description: The engine is down, or the agent exited meanwhile.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/checkpoints/{id}:
    get:
      operationId: getCheckpoint
      summary: Show what changed in a checkpoint, and what it leaves out
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: path
          name: run_id
          required: true
        - schema:
            type: integer
            minimum: 1
          in: path
          name: id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The checkpoint.
          content:
            application/json:
              schema:
                type: object
                required:
                  - id
                  - execution_id
                  - at
                  - trigger
                  - reason
                  - by
                  - files
                  - bytes
                  - added
                  - modified
                  - deleted
                  - omitted
                  - stored_bytes
                  - duration_ms
                  - restorable
                  - changes
                  - omissions
                properties:
                  id:
                    type: integer
                  execution_id:
                    type: string
                  at:
                    type: string
                    format: date-time
                  trigger:
                    type: string
                    enum:
                      - risk
                      - request
                      - restore
                      - last
                  reason:
                    type:
                      - string
                      - "null"
                  by:
                    type:
                      - string
                      - "null"
                  files:
                    type: integer
                    description: Files and links that it covers.
                  bytes:
                    type: integer
                    description: Their size.
                  added:
                    type: integer
                    description: Paths that are new since the checkpoint before it.
                  modified:
                    type: integer
                    description: Paths whose content, mode or kind changed.
                  deleted:
                    type: integer
                    description: Paths that went.
                  omitted:
                    type: integer
                    description: Paths that it leaves out, each with all that is under it.
                  stored_bytes:
                    type: integer
                    description: What it added to the store.
                  duration_ms:
                    type: integer
                  restorable:
                    type: boolean
                    description: Whether its workspace can be reached now.
                  changes:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - change
                      properties:
                        path:
                          type: string
                        change:
                          type: string
                          enum:
                            - added
                            - modified
                            - deleted
                    description: The first 200, with secrets masked.
                  omissions:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - why
                      properties:
                        path:
                          type: string
                        why:
                          type: string
                          enum:
                            - excluded
                            - too_large
                            - unreadable
                            - special
                            - mount
                    description: The first 200, with secrets masked.
                description: The checkpoint.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or checkpoint.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/checkpoints/{id}/archive:
    get:
      operationId: downloadCheckpoint
      summary: Download a checkpoint
      tags:
        - Contracts
      description: Only an admin may, since the files are not masked and can hold the
        run's secrets.
      parameters:
        - schema:
            type: string
          in: path
          name: run_id
          required: true
        - schema:
            type: integer
            minimum: 1
          in: path
          name: id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: All that the checkpoint covers.
          content:
            application/x-tar:
              schema:
                type: string
                format: binary
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or checkpoint.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/runs/{run_id}/checkpoints/{id}/restore:
    post:
      operationId: restoreCheckpoint
      summary: Put the workspace back as it was at a checkpoint
      tags:
        - Contracts
      description: It takes a checkpoint first. A running agent is not paused, and not told.
      parameters:
        - schema:
            type: string
          in: path
          name: run_id
          required: true
        - schema:
            type: integer
            minimum: 1
          in: path
          name: id
          required: true
      security:
        - token: []
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              schema:
                type: object
                required:
                  - restored
                  - undo
                  - written
                  - removed
                  - left_count
                  - left
                  - missing_count
                  - uncovered_count
                  - uncovered
                properties:
                  restored:
                    type: integer
                  undo:
                    type: integer
                    description: The checkpoint that was taken first. Restore it to undo this.
                  written:
                    type: integer
                    description: Files, links and folders to put back.
                  removed:
                    type: integer
                    description: Those made since, to remove.
                  left_count:
                    type: integer
                    description: Paths that still differ from the checkpoint.
                  left:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - why
                        - missing
                      properties:
                        path:
                          type: string
                        why:
                          type: string
                          enum:
                            - excluded
                            - too_large
                            - unreadable
                            - special
                            - mount
                            - failed
                        missing:
                          type: boolean
                          description: True if the checkpoint left it out, and it is gone.
                    description: The first 200, with secrets masked.
                  missing_count:
                    type: integer
                    description: Those of them that are gone, because the checkpoint left them out.
                  uncovered_count:
                    type: integer
                    description: Paths that the checkpoint left out and that are still there. What
                      they hold may differ.
                  uncovered:
                    type: array
                    items:
                      type: object
                      required:
                        - path
                        - why
                      properties:
                        path:
                          type: string
                        why:
                          type: string
                          enum:
                            - excluded
                            - too_large
                            - unreadable
                            - special
                            - mount
                    description: The first 200, with secrets masked.
                description: What was done.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or checkpoint.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The run has no contract or no workspace, or a limit was met.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "503":
          description: The engine is down, or the agent exited meanwhile.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/rules/infer:
    post:
      operationId: inferRules
      summary: Show the rules that constraints' descriptions ask for
      tags:
        - Contracts
      description: Takes `contract` or `constraints`, and changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                contract:
                  description: A contract, or a preset's name.
                constraints:
                  type: array
                  items:
                    type: object
                    required:
                      - description
                    properties:
                      id:
                        type: string
                        maxLength: 64
                      description:
                        type: string
                        maxLength: 1000
                      hard:
                        type: boolean
                      rule:
                        enum:
                          - deny_network
                          - deny_destructive_bash
                          - deny_install
                          - read_only
                          - deny_mcp_mutation
                          - deny_api_mutation
                          - protect_paths
                      allow_hosts:
                        type: array
                        items:
                          type: string
                      allow_commands:
                        type: array
                        items:
                          type: string
                      paths:
                        type: array
                        items:
                          type: string
                      allow_additions:
                        type: boolean
                    additionalProperties: false
                  maxItems: 64
              additionalProperties: false
      security:
        - token: []
      responses:
        "200":
          description: In the order given.
          content:
            application/json:
              schema:
                type: object
                required:
                  - constraints
                properties:
                  constraints:
                    type: array
                    items:
                      type: object
                      required:
                        - description
                        - hard
                        - rules
                        - inferred
                        - unmatched
                      properties:
                        id:
                          type: string
                        description:
                          type: string
                        hard:
                          type: boolean
                          description: The rules of a soft constraint are not enforced.
                        rules:
                          type: array
                          items:
                            enum:
                              - deny_network
                              - deny_destructive_bash
                              - deny_install
                              - read_only
                              - deny_mcp_mutation
                              - deny_api_mutation
                              - protect_paths
                        inferred:
                          type: boolean
                          description: False if the constraint names its own rule.
                        unmatched:
                          type: boolean
                          description: No rule matches. If it is hard, it blocks every verdict.
                description: In the order given.
        "400":
          description: The contract is not valid, or there is no such preset.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/rules/migrate:
    post:
      operationId: migrateRules
      summary: Turn a contract's inferred rules into typed ones
      tags:
        - Contracts
      description: Given a preset's name, it saves the result as that preset's next version.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required:
                - contract
              properties:
                contract:
                  description: A contract, or a preset's name.
              additionalProperties: false
      security:
        - token: []
      responses:
        "200":
          description: The typed contract, and what became of each constraint.
          content:
            application/json:
              schema:
                type: object
                required:
                  - contract
                  - changed
                  - migrated
                  - unmigrated
                  - saved
                properties:
                  contract:
                    description: The contract with typed rules.
                  changed:
                    type: boolean
                    description: False if it was typed already, in which case nothing is saved or
                      counted.
                  migrated:
                    type: array
                    items:
                      type: object
                      required:
                        - id
                        - from
                        - rule
                      properties:
                        id:
                          type: string
                        from:
                          type: string
                        rule:
                          enum:
                            - deny_network
                            - deny_destructive_bash
                            - deny_install
                            - read_only
                            - deny_mcp_mutation
                            - deny_api_mutation
                            - protect_paths
                  unmigrated:
                    type: array
                    items:
                      type: object
                      required:
                        - id
                        - reason
                      properties:
                        id:
                          type: string
                        reason:
                          type: string
                  saved:
                    anyOf:
                      - type: object
                        required:
                          - name
                          - version
                        properties:
                          name:
                            type: string
                          version:
                            type: integer
                      - type: "null"
                description: The typed contract, and what became of each constraint.
        "400":
          description: The contract is not valid, or there is no such preset.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/telemetry:
    get:
      operationId: telemetry
      summary: Count passes, failures, waivers and blocks
      tags:
        - Contracts
      parameters:
        - schema:
            type: string
          in: query
          name: run_id
          required: false
        - schema:
            type: integer
            minimum: 1
            maximum: 366
            default: 30
          in: query
          name: days
          required: false
        - schema:
            type: integer
            minimum: 1
            maximum: 1000
            default: 50
          in: query
          name: limit
          required: false
          description: How many runs.
      security:
        - token: []
      responses:
        "200":
          description: Overall and daily counts outlive the runs that they count.
          content:
            application/json:
              schema:
                type: object
                required:
                  - overall
                  - days
                  - runs
                properties:
                  overall:
                    type: object
                    additionalProperties:
                      type: integer
                    description: Always `passes`, `failures`, `waivers` and `refusals`; and, once
                      there are any, `checkpoints`, `restores`, `migrations`,
                      `allowed_commands` and `blocks.RULE`.
                  days:
                    type: array
                    items:
                      type: object
                      required:
                        - day
                        - counts
                      properties:
                        day:
                          type: string
                          format: date
                        counts:
                          type: object
                          additionalProperties:
                            type: integer
                          description: Always `passes`, `failures`, `waivers` and `refusals`; and, once
                            there are any, `checkpoints`, `restores`,
                            `migrations`, `allowed_commands` and `blocks.RULE`.
                    description: In UTC, oldest first.
                  runs:
                    type: array
                    items:
                      type: object
                      required:
                        - run_id
                        - title
                        - verdict
                        - counts
                      properties:
                        run_id:
                          type: string
                        title:
                          type: string
                        verdict:
                          type:
                            - string
                            - "null"
                          enum:
                            - pending
                            - passed
                            - blocked
                            - waived
                            - null
                        counts:
                          type: object
                          additionalProperties:
                            type: integer
                          description: Always `passes`, `failures`, `waivers` and `refusals`; and, once
                            there are any, `checkpoints`, `restores`,
                            `migrations`, `allowed_commands` and `blocks.RULE`.
                    description: The newest runs that have counts, or the one asked for.
                description: Overall and daily counts outlive the runs that they count.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such run or execution.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/library:
    get:
      operationId: exportLibrary
      summary: Export the library as one bundle
      tags:
        - Library
      description: Every version of every preset, or the chosen ones with the
        verifiers that they name.
      parameters:
        - schema:
            type: string
          in: query
          name: contracts
          required: false
          description: Names, or `name@2`, with commas between.
        - schema:
            type: string
          in: query
          name: verifiers
          required: false
          description: Names, or `name@2`, with commas between.
      security:
        - token: []
      responses:
        "200":
          description: "Presets, to carry elsewhere: at most 2000 versions and 8 MiB."
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Bundle"
        "400":
          description: A chosen preset is missing.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The bundle would be over its limits.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: importLibrary
      summary: Import a bundle, or preview that
      tags:
        - Library
      description: All or nothing, and harmless to repeat. A preset that would change
        what a name here means comes in as `NAME-imported`, and the contracts
        that name it are pointed there.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Bundle"
      parameters:
        - schema:
            type: boolean
            default: false
          in: query
          name: preview
          required: false
          description: Change nothing, and say what would be done.
        - schema:
            type: boolean
            default: false
          in: query
          name: update
          required: false
          description: Add such presets as the latest versions of their own names instead.
        - schema:
            type: string
          in: query
          name: plan
          required: false
          description: "From a preview: import only if it would still do just that."
      security:
        - token: []
      responses:
        "200":
          description: What the import does, with every command in the bundle.
          content:
            application/json:
              schema:
                type: object
                required:
                  - applied
                  - plan
                  - added
                  - effects
                  - presets
                properties:
                  applied:
                    type: boolean
                    description: False for a preview.
                  plan:
                    type: string
                    description: Send it back as `plan` to import exactly what was previewed.
                  added:
                    type: integer
                    description: How many versions are new here.
                  effects:
                    type: array
                    items:
                      type: string
                    description: Each name or setting that means something else afterwards.
                  presets:
                    type: array
                    items:
                      type: object
                      required:
                        - kind
                        - from
                        - name
                        - version
                        - added
                        - renamed
                        - commands
                      properties:
                        kind:
                          type: string
                          enum:
                            - contracts
                            - verifiers
                        from:
                          type: string
                          description: Its name and version in the bundle.
                        name:
                          type: string
                        version:
                          type: integer
                        added:
                          type: boolean
                          description: False if it is here already.
                        renamed:
                          type: boolean
                          description: Whether its own name means something else here.
                        verifier:
                          type: string
                          description: The verifier that it names here, which is listed too.
                        commands:
                          type: array
                          items:
                            type: object
                            required:
                              - id
                              - command
                            properties:
                              id:
                                type: string
                              command:
                                type: string
                              cwd:
                                type: string
                          description: Its checks, after any `setup`, which has the id `(setup)`.
                        constraints:
                          type: array
                          items:
                            type: object
                            required:
                              - id
                              - description
                            properties:
                              id:
                                type: string
                                pattern: ^[\w.-]{1,64}$
                                description: Up to 64 letters, digits and . _ -
                              description:
                                type: string
                                maxLength: 1000
                                pattern: ^\s*[^\s\x00][^\x00]*$
                                description: What the agent must not do.
                              hard:
                                type: boolean
                                description: Enforced, and not only told to the agent. By default, if it has a
                                  rule.
                              rule:
                                enum:
                                  - deny_network
                                  - deny_destructive_bash
                                  - deny_install
                                  - read_only
                                  - deny_mcp_mutation
                                  - deny_api_mutation
                                  - protect_paths
                              allow_hosts:
                                type: array
                                items:
                                  type: string
                                  pattern: ^(\*\.)?[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?$
                                maxItems: 64
                                description: More hosts that `deny_network` lets through.
                              allow_commands:
                                type: array
                                items:
                                  type: string
                                  maxLength: 1000
                                  pattern: ^\s*[^\s\x00][^\x00]*$
                                  description: A pattern.
                                maxItems: 64
                                description: Patterns of single commands that the rule lets through.
                              paths:
                                type: array
                                items:
                                  type: string
                                  maxLength: 1000
                                  pattern: ^\s*[^\s\x00][^\x00]*$
                                  description: A glob.
                                maxItems: 64
                                description: The files that `protect_paths` protects, in any repository.
                              allow_additions:
                                type: boolean
                                description: Whether `protect_paths` lets new files and added lines pass.
                            additionalProperties: false
                          maxItems: 64
                          description: Limits on how the work is done.
                        require_pushed:
                          type: boolean
                description: What the import does, with every command in the bundle.
        "400":
          description: The bundle is not valid, or is of a newer format.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: The preview is out of date.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/library/examples:
    get:
      operationId: examplePresets
      summary: Get a bundle of example presets
      tags:
        - Library
      security:
        - token: []
      responses:
        "200":
          description: "Presets, to carry elsewhere: at most 2000 versions and 8 MiB."
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Bundle"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/presets/contracts:
    get:
      operationId: listContractPresets
      summary: List the saved contracts
      tags:
        - Library
      security:
        - token: []
      responses:
        "200":
          description: The latest version of each.
          content:
            application/json:
              schema:
                type: object
                required:
                  - presets
                properties:
                  presets:
                    type: array
                    items:
                      type: object
                      required:
                        - kind
                        - name
                        - version
                        - digest
                        - saved_at
                        - saved_by
                        - summary
                        - used_by
                      properties:
                        kind:
                          type: string
                          enum:
                            - contracts
                            - verifiers
                        name:
                          type: string
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                        summary:
                          type: string
                          description: A contract's title, or the ids of a verifier's checks.
                        used_by:
                          type: array
                          items:
                            type: string
                          description: The settings and contracts that follow its latest version.
                description: The latest version of each.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/presets/contracts/{name}:
    get:
      operationId: getContractPreset
      summary: Load a contract, and list its versions
      tags:
        - Library
      description: The latest version, unless `version` or a name such as `name@2`
        asks for another.
      parameters:
        - schema:
            type: integer
            minimum: 1
          in: query
          name: version
          required: false
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The version.
          content:
            application/json:
              schema:
                type: object
                required:
                  - kind
                  - name
                  - version
                  - digest
                  - saved_at
                  - saved_by
                  - summary
                  - used_by
                  - content
                  - versions
                properties:
                  kind:
                    type: string
                    enum:
                      - contracts
                      - verifiers
                  name:
                    type: string
                  version:
                    type: integer
                  digest:
                    type: string
                  saved_at:
                    type: string
                    format: date-time
                  saved_by:
                    type: string
                    description: The token's name.
                  summary:
                    type: string
                    description: A contract's title, or the ids of a verifier's checks.
                  used_by:
                    type: array
                    items:
                      type: string
                    description: The settings and contracts that follow its latest version.
                  content:
                    description: A `Contract` or a `Verifier`, as it was written.
                  versions:
                    type: array
                    items:
                      type: object
                      required:
                        - version
                        - digest
                        - saved_at
                        - saved_by
                      properties:
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                    description: Newest first.
                description: The version.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such preset or version.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: saveContractPreset
      summary: Save a contract's next version
      tags:
        - Library
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Contract"
      parameters:
        - schema:
            type: integer
            minimum: 0
          in: query
          name: after
          required: false
          description: Save only if this is the latest version; 0 for a new name.
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "201":
          description: The new version.
          content:
            application/json:
              schema:
                type: object
                required:
                  - kind
                  - name
                  - version
                  - digest
                  - saved_at
                  - saved_by
                  - summary
                  - used_by
                  - content
                  - versions
                  - warnings
                properties:
                  kind:
                    type: string
                    enum:
                      - contracts
                      - verifiers
                  name:
                    type: string
                  version:
                    type: integer
                  digest:
                    type: string
                  saved_at:
                    type: string
                    format: date-time
                  saved_by:
                    type: string
                    description: The token's name.
                  summary:
                    type: string
                    description: A contract's title, or the ids of a verifier's checks.
                  used_by:
                    type: array
                    items:
                      type: string
                    description: The settings and contracts that follow its latest version.
                  content:
                    description: A `Contract` or a `Verifier`, as it was written.
                  versions:
                    type: array
                    items:
                      type: object
                      required:
                        - version
                        - digest
                        - saved_at
                        - saved_by
                      properties:
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                    description: Newest first.
                  warnings:
                    type: array
                    items:
                      type: string
                    description: What would stop working with this as the latest version.
                description: The new version.
        "400":
          description: The name or the contract is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: "`after` is not the latest version."
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/validate/contracts:
    post:
      operationId: validateContract
      summary: Say what is wrong with a contract
      tags:
        - Library
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Contract"
      parameters:
        - schema:
            type: string
          in: query
          name: name
          required: false
          description: The name that it would be saved under.
      security:
        - token: []
      responses:
        "200":
          description: Nothing was saved.
          content:
            application/json:
              schema:
                type: object
                required:
                  - valid
                  - faults
                  - warnings
                properties:
                  valid:
                    type: boolean
                  faults:
                    type: array
                    items:
                      type: object
                      required:
                        - field
                        - message
                      properties:
                        field:
                          type: string
                        message:
                          type: string
                  warnings:
                    type: array
                    items:
                      type: string
                    description: What would stop working with this as the latest version.
                description: Nothing was saved.
        "400":
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/presets/verifiers:
    get:
      operationId: listVerifierPresets
      summary: List the saved verifiers
      tags:
        - Library
      security:
        - token: []
      responses:
        "200":
          description: The latest version of each.
          content:
            application/json:
              schema:
                type: object
                required:
                  - presets
                properties:
                  presets:
                    type: array
                    items:
                      type: object
                      required:
                        - kind
                        - name
                        - version
                        - digest
                        - saved_at
                        - saved_by
                        - summary
                        - used_by
                      properties:
                        kind:
                          type: string
                          enum:
                            - contracts
                            - verifiers
                        name:
                          type: string
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                        summary:
                          type: string
                          description: A contract's title, or the ids of a verifier's checks.
                        used_by:
                          type: array
                          items:
                            type: string
                          description: The settings and contracts that follow its latest version.
                description: The latest version of each.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/presets/verifiers/{name}:
    get:
      operationId: getVerifierPreset
      summary: Load a verifier, and list its versions
      tags:
        - Library
      description: The latest version, unless `version` or a name such as `name@2`
        asks for another.
      parameters:
        - schema:
            type: integer
            minimum: 1
          in: query
          name: version
          required: false
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "200":
          description: The version.
          content:
            application/json:
              schema:
                type: object
                required:
                  - kind
                  - name
                  - version
                  - digest
                  - saved_at
                  - saved_by
                  - summary
                  - used_by
                  - content
                  - versions
                properties:
                  kind:
                    type: string
                    enum:
                      - contracts
                      - verifiers
                  name:
                    type: string
                  version:
                    type: integer
                  digest:
                    type: string
                  saved_at:
                    type: string
                    format: date-time
                  saved_by:
                    type: string
                    description: The token's name.
                  summary:
                    type: string
                    description: A contract's title, or the ids of a verifier's checks.
                  used_by:
                    type: array
                    items:
                      type: string
                    description: The settings and contracts that follow its latest version.
                  content:
                    description: A `Contract` or a `Verifier`, as it was written.
                  versions:
                    type: array
                    items:
                      type: object
                      required:
                        - version
                        - digest
                        - saved_at
                        - saved_by
                      properties:
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                    description: Newest first.
                description: The version.
        "400":
          description: A parameter is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such preset or version.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    post:
      operationId: saveVerifierPreset
      summary: Save a verifier's next version
      tags:
        - Library
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Verifier"
      parameters:
        - schema:
            type: integer
            minimum: 0
          in: query
          name: after
          required: false
          description: Save only if this is the latest version; 0 for a new name.
        - schema:
            type: string
          in: path
          name: name
          required: true
      security:
        - token: []
      responses:
        "201":
          description: The new version.
          content:
            application/json:
              schema:
                type: object
                required:
                  - kind
                  - name
                  - version
                  - digest
                  - saved_at
                  - saved_by
                  - summary
                  - used_by
                  - content
                  - versions
                  - warnings
                properties:
                  kind:
                    type: string
                    enum:
                      - contracts
                      - verifiers
                  name:
                    type: string
                  version:
                    type: integer
                  digest:
                    type: string
                  saved_at:
                    type: string
                    format: date-time
                  saved_by:
                    type: string
                    description: The token's name.
                  summary:
                    type: string
                    description: A contract's title, or the ids of a verifier's checks.
                  used_by:
                    type: array
                    items:
                      type: string
                    description: The settings and contracts that follow its latest version.
                  content:
                    description: A `Contract` or a `Verifier`, as it was written.
                  versions:
                    type: array
                    items:
                      type: object
                      required:
                        - version
                        - digest
                        - saved_at
                        - saved_by
                      properties:
                        version:
                          type: integer
                        digest:
                          type: string
                        saved_at:
                          type: string
                          format: date-time
                        saved_by:
                          type: string
                          description: The token's name.
                    description: Newest first.
                  warnings:
                    type: array
                    items:
                      type: string
                    description: What would stop working with this as the latest version.
                description: The new version.
        "400":
          description: The name or the verifier is not valid.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: "`after` is not the latest version."
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/validate/verifiers:
    post:
      operationId: validateVerifier
      summary: Say what is wrong with a verifier
      tags:
        - Library
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Verifier"
      parameters:
        - schema:
            type: string
          in: query
          name: name
          required: false
          description: The name that it would be saved under.
      security:
        - token: []
      responses:
        "200":
          description: Nothing was saved.
          content:
            application/json:
              schema:
                type: object
                required:
                  - valid
                  - faults
                  - warnings
                properties:
                  valid:
                    type: boolean
                  faults:
                    type: array
                    items:
                      type: object
                      required:
                        - field
                        - message
                      properties:
                        field:
                          type: string
                        message:
                          type: string
                  warnings:
                    type: array
                    items:
                      type: string
                    description: What would stop working with this as the latest version.
                description: Nothing was saved.
        "400":
          description: The body is not JSON.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/shares:
    post:
      operationId: share
      summary: Share presets by a link
      tags:
        - Library
      description: Stores a copy of the chosen presets and the verifiers that they
        name, or of the whole library.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                contracts:
                  type: array
                  items:
                    type: string
                    description: A name, for its latest version, or `name@2`.
                  maxItems: 500
                verifiers:
                  type: array
                  items:
                    type: string
                    description: A name, for its latest version, or `name@2`.
                  maxItems: 500
              additionalProperties: false
      security:
        - token: []
      responses:
        "201":
          description: The share.
          content:
            application/json:
              schema:
                type: object
                required:
                  - id
                  - url
                  - shared_at
                  - shared_by
                  - contracts
                  - verifiers
                properties:
                  id:
                    type: string
                  url:
                    type: string
                    description: Whoever has it can read the bundle.
                  shared_at:
                    type: string
                    format: date-time
                  shared_by:
                    type: string
                  contracts:
                    type: array
                    items:
                      type: string
                    description: The newest version of each that it holds.
                  verifiers:
                    type: array
                    items:
                      type: string
                    description: Likewise.
                description: The share.
        "400":
          description: A chosen preset is missing.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "409":
          description: There is nothing to share, or a limit is reached.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    get:
      operationId: listShares
      summary: List the shares
      tags:
        - Library
      security:
        - token: []
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                required:
                  - shares
                properties:
                  shares:
                    type: array
                    items:
                      type: object
                      required:
                        - id
                        - url
                        - shared_at
                        - shared_by
                        - contracts
                        - verifiers
                      properties:
                        id:
                          type: string
                        url:
                          type: string
                          description: Whoever has it can read the bundle.
                        shared_at:
                          type: string
                          format: date-time
                        shared_by:
                          type: string
                        contracts:
                          type: array
                          items:
                            type: string
                          description: The newest version of each that it holds.
                        verifiers:
                          type: array
                          items:
                            type: string
                          description: Likewise.
                description: Newest first.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/shares/{id}:
    delete:
      operationId: revokeShare
      summary: Revoke a share
      tags:
        - Library
      parameters:
        - schema:
            type: string
          in: path
          name: id
          required: true
      security:
        - token: []
      responses:
        "204":
          description: The link no longer works.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `admin`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "404":
          description: There is no such share. It may have been revoked.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /s/{id}:
    get:
      operationId: readShare
      summary: Read a share
      tags:
        - Library
      description: The bundle, or a page that shows it to a client that accepts HTML.
        A trailing slash is ignored.
      parameters:
        - schema:
            enum:
              - json
              - html
          in: query
          name: format
          required: false
        - schema:
            type: string
          in: path
          name: id
          required: true
      security: []
      responses:
        "200":
          description: "Presets, to carry elsewhere: at most 2000 versions and 8 MiB."
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/Bundle"
        "404":
          description: There is no such share. It may have been revoked.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/session:
    post:
      operationId: signIn
      summary: Exchange a token for a session cookie
      tags:
        - Console
      description: For seven days the cookie stands for the token, on every route. A
        write with it must come from the server's own origin and carry an
        `X-Oz-Console` header.
      security:
        - token: []
      responses:
        "201":
          description: The cookie is set.
          content:
            application/json:
              schema:
                type: object
                required:
                  - expires_at
                properties:
                  expires_at:
                    type: string
                    format: date-time
                description: The cookie is set.
        "401":
          description: The token is missing or unknown.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
        "403":
          description: The token does not grant `read`.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
    delete:
      operationId: signOut
      summary: End the cookie's session
      tags:
        - Console
      security: []
      responses:
        "204":
          description: It has ended, or there was none.
        "403":
          description: The request came from another origin, or has no `X-Oz-Console`
            header.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
