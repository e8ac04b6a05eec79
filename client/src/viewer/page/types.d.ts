// What the viewer's routes answer, as far as the page reads it. The Rust types are in protocol/src.

interface Standing {
  origin: "user" | "agent" | "external" | "imported";
  speaker?: string;
  exposed?: boolean;
  exposed_earlier?: boolean;
  approved?: boolean;
  pinned?: boolean;
  hidden?: boolean;
  promoted?: boolean;
}

interface Brief extends Standing {
  id: number;
  kind: "observation" | "summary" | "prompt";
  type: string;
  title: string;
  created_at: string;
  project: string;
  fragment?: string;
  passage?: boolean;
  dead_end?: boolean;
  unfinished?: boolean;
  superseded_by?: number;
  changed_since?: string[];
}

interface Entry extends Brief {
  session: string | null;
  agent: string | null;
  branch: string | null;
}

interface Feed {
  records: Entry[];
  total?: number;
  next?: string;
}

type SummaryField = "request" | "investigated" | "learned" | "completed" | "next_steps";

interface FullRecord extends Entry, Partial<Record<SummaryField, string>> {
  version: string;
  facts: string[];
  narrative: string;
  concepts: string[];
  files_read: string[];
  files_modified: string[];
}

/** Text and elements. The server chooses each tag from a short list, and none has an attribute but `start`. */
type Markdown = (string | { tag: keyof HTMLElementTagNameMap; start?: number; children: Markdown })[];

interface Message {
  /** Of its first passage. */
  id: number;
  speaker: string;
  origin: string;
  at: string | null;
  text: Markdown;
  hidden: boolean;
  overruled: boolean;
}

interface Forgotten {
  records: number;
  passages: number;
  turns: number;
  sample: Brief[];
  rewritten: Brief[];
  revived: Brief[];
  listing: string;
}

interface Detail {
  record: FullRecord;
  title: string;
  sections: [label: string, text: Markdown][];
  facts: Markdown[];
  narrative: Markdown;
  before: Message[];
  after: Message[];
  timeline: Brief[];
  successor: Brief | null;
}

interface Protections {
  files_confined: boolean;
  programs_denied: boolean;
  network_denied: boolean;
  core_dumps_off: boolean;
  tracing_off: boolean;
  passphrase: boolean;
  policy: boolean;
  service: "none" | "user" | "system";
  port: number | null;
  tls: boolean;
}

interface Status {
  version: string;
  locked: boolean;
  events: { captured: number; pending: number };
  observations: number;
  summaries: number;
  prompts: number;
  redactions: number;
  compression: {
    provider: string;
    model: string | null;
    waiting: number;
    last_success_at: string | null;
    tokens_today: number;
    requests_today: number;
    daily_tokens: number;
  };
  protections: Protections;
  troubles: { message: string }[];
}

interface Situation {
  status: Status;
  projects: { name: string; records: number }[];
  opening: string | null;
  review: { decisions: number; pages: number };
  spooled: number;
}

interface DayCount {
  day: string;
  type: string;
  count: number;
}

interface Usage {
  day: string;
  injections: number;
  tokens: number;
  searches: number;
  opens: number;
}

interface Given {
  text?: string;
  project: string | null;
  session: string;
  moment: string;
  bytes: number;
  shown: number[];
  listed: number[];
}

interface AuditEntry {
  at: string;
  class: string;
  actor: string;
  action: string;
  count: number;
  given?: Given;
}

interface Preview {
  context: string;
  bytes: number;
  limit: number;
  shown: number[];
  listed: number[];
}

type SettingValue = string | number | boolean | string[] | null;

interface Setting {
  key: string;
  value: SettingValue;
  source: string;
  allowed: string;
  help: string;
  writable: boolean;
  locked?: string;
  form:
    | { kind: "number"; least: number; most: number }
    | { kind: "choice"; names: string[] }
    | { kind: "switch" | "text" | "list" };
}

/** One of the page's views. `update` runs when it opens, when the address or memory changes, and now and then. */
interface View {
  element: HTMLElement;
  /** `generation` goes up with each change of memory. */
  update(situation: Situation, generation: number): Promise<void>;
}
