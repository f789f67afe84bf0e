// The parts of the REST API's replies that the dashboard reads; docs/rest.md describes them.

interface Config {
  "weir-version": string;
  embedded: boolean;
  features: { "web-submit": boolean; "web-cancel": boolean; "web-rescale": boolean };
}

interface Overview {
  leader: string;
  taskmanagers: number;
  "slots-total": number;
  "slots-available": number;
  "jobs-running": number;
  "jobs-finished": number;
  "jobs-cancelled": number;
  "jobs-failed": number;
}

interface TaskManager {
  id: string;
  path: string;
  slotsNumber: number;
  freeSlots: number;
  draining: boolean;
  hardware: { cpuCores: number; physicalMemory: number; managedMemory: number };
}

interface Finding {
  cause: string;
  text: string;
  operator: string;
}

interface JobHead {
  jid: string;
  name: string;
  state: string;
  "start-time": number;
  "end-time": number;
  duration: number;
  restarts: number;
  "missing-slots": number;
  diagnosis: Finding[];
}

interface JobSummary extends JobHead {
  tasks: { total: number; running: number; finished: number };
}

interface Job extends JobHead {
  "job-type": string;
  vertices: { id: string; name: string; parallelism: number; status: string }[];
  plan: { nodes: { id: string; inputs?: { id: string; ship_strategy: string }[] }[] };
  counters: Record<"records-in" | "records-out" | "late-saved" | "late-handled" | "bad", number>;
  notices: string[];
  shown: string;
  troubles: string[];
  transmitting: boolean;
  failure: Failure | null;
  savepoint: string | null;
  "checkpoint-folder": string | null;
}

interface Failure {
  exceptionName: string;
  message: string;
  stacktrace: string;
  timestamp: number;
  taskManagerId: string | null;
}

interface Exceptions {
  exceptionHistory: { entries: Failure[]; truncated: boolean };
}

interface OperatorVitals {
  name: string;
  "rows-in": number;
  "rows-out": number;
  "rows-in-per-second": number;
  "rows-out-per-second": number;
  busy: number;
  watermark: number | null;
  "state-bytes": number;
  "late-rows": number;
}

interface SubtaskVitals {
  subtask: number;
  taskmanager: string | null;
  status: string;
  busy: number;
  "back-pressure": number;
  operators: OperatorVitals[];
}

interface Vitals {
  now: number;
  vertices: { id: string; subtasks: SubtaskVitals[] }[];
}

interface Checkpoint {
  id: number;
  is_savepoint: boolean;
  trigger_timestamp: number;
  end_to_end_duration: number;
  state_size: number;
  checkpointed_size: number;
  external_path: string;
}

interface Checkpoints {
  counts: Record<"completed" | "failed" | "in_progress" | "restored", number>;
  latest: {
    savepoint: Checkpoint | null;
    restored: { id: number; restore_timestamp: number; external_path: string } | null;
  };
  history: Checkpoint[];
}

interface JobEvent {
  timestamp: number;
  operator: string;
  message: string;
}

interface Metric {
  id: string;
  type: "counter" | "gauge" | "histogram";
  operator: string;
  subtask: number;
  labels: Record<string, string>;
  value: number | null;
  bounds?: number[];
  counts?: number[];
}

interface Outcome {
  status: { id: "IN_PROGRESS" | "COMPLETED" };
  operation: { location?: string | null; "failure-cause"?: { "stack-trace": string } } | null;
  notices: string[];
}
