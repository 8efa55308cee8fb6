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
                - container_create
                - container_start
                - container_exit
                - container_oom
                - container_lost
                - container_stopped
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
                      description: "Refused: this version cannot hold a run to a contract."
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
                          description: "Refused: this version cannot hold a run to a contract."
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
                      description: "Refused: this version cannot hold a run to a contract."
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
          description: The disk refused the write, and nothing was recorded.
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
          description: Holds the reply until it is finished, for up to this duration.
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
                          - container_create
                          - container_start
                          - container_exit
                          - container_oom
                          - container_lost
                          - container_stopped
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
      tags: &a1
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
      tags: *a1
      description: Dispatches are accepted either way.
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
          description: The engine is down or the disk is low; `detail` says which.
          content:
            application/problem+json:
              schema:
                $ref: "#/components/schemas/Problem"
  /v1/status:
    get:
      operationId: status
      summary: Show the server's state
      tags: *a1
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
      tags: *a1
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
      tags: *a1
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
  /v1/session:
    post:
      operationId: signIn
      summary: Exchange a token for a session cookie
      tags: &a2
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
      tags: *a2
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
