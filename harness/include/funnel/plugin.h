/* The Funnel plugin interface. One shared object, named <stage>.<backend>.so, is one back end of
 * one stage. It exports funnel_plugin_entry and nothing else.
 *
 * Compatibility. A plugin built against this header loads in every later Funnel:
 *   - A struct starts with struct_size, set by the side that owns it, and only grows at the end.
 *     A field that is zero, or lies past struct_size, means the behaviour before it was added.
 *   - Structs are passed by pointer, never embedded or laid out in arrays.
 *   - Constants keep their values. Ignore flags that you do not know.
 *   - FUNNEL_INTERFACE_VERSION rises whenever a struct grows, and the harness never reads past what
 *     the plugin's version had. So a copy of one of the harness's structs may keep its struct_size.
 *
 * Order of calls for one pipeline entry. Only process is required.
 *   probe -> describe_input -> configure -> open -> create
 *         -> { before_slice -> { before_item -> process }* }* -> destroy -> close
 * A process may hold several entries of one plugin at once, so keep state out of globals.
 *
 * Threads. [control] callbacks never overlap with another callback of the same entry. [worker]
 * callbacks run on the thread that owns the instance, at the same time as other instances'.
 *
 * Lifetimes. A pointer given to a callback is valid until it returns, unless noted. The harness
 * copies the strings that it is given. Strings are UTF-8. No exception may leave a callback. */
#ifndef FUNNEL_PLUGIN_H
#define FUNNEL_PLUGIN_H

/* NOLINTBEGIN(modernize-*,performance-enum-size,readability-identifier-naming): this is C */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FUNNEL_INTERFACE_VERSION 1
#define FUNNEL_MAX_RANK 8

/* Explain anything but FUNNEL_OK with set_message. */
typedef int32_t funnel_status;
enum {
  FUNNEL_OK = 0,
  FUNNEL_SKIP = 1,          /* from process: this item is bad; it is named and left out */
  FUNNEL_FAILED = 2,        /* the sweep point fails */
  FUNNEL_UNAVAILABLE = 3,   /* the hardware or driver is missing */
  FUNNEL_OUT_OF_MEMORY = 4, /* the point fails; a smaller batch may fit */
  FUNNEL_BAD_INPUT = 5,     /* the user's parameters or dataset are at fault */
  FUNNEL_END = 6            /* from a stream's process: this pass has no more items */
};

/* ---- Buffers ---- */

/* Bits, so that a stage can take several. */
enum {
  FUNNEL_KIND_NONE = 0,
  FUNNEL_KIND_BYTES = 1,  /* an encoded file: uint8 [size] */
  FUNNEL_KIND_IMAGE = 2,  /* upright RGB: uint8 [height, width, 3] */
  FUNNEL_KIND_TENSOR = 4, /* any type and shape */
  FUNNEL_KIND_ANY = 7
};

enum {
  FUNNEL_DTYPE_UNKNOWN = 0, /* only in descriptions */
  FUNNEL_DTYPE_UINT8 = 1,
  FUNNEL_DTYPE_INT8 = 2,
  FUNNEL_DTYPE_UINT16 = 3,
  FUNNEL_DTYPE_INT16 = 4,
  FUNNEL_DTYPE_INT32 = 5,
  FUNNEL_DTYPE_INT64 = 6,
  FUNNEL_DTYPE_FLOAT16 = 7,
  FUNNEL_DTYPE_BFLOAT16 = 8,
  FUNNEL_DTYPE_FLOAT32 = 9,
  FUNNEL_DTYPE_FLOAT64 = 10
};

/* The order of one sample's dimensions. */
enum { FUNNEL_LAYOUT_NONE = 0, FUNNEL_LAYOUT_HWC = 1, FUNNEL_LAYOUT_CHW = 2 };

enum {
  FUNNEL_MEMORY_HOST = 0, /* a stage that takes host memory takes pinned memory too */
  FUNNEL_MEMORY_PINNED = 1,
  FUNNEL_MEMORY_DEVICE = 2,
  FUNNEL_MEMORY_ANY = 3 /* only in takes_memory */
};

enum {
  FUNNEL_BUFFER_BATCH = 1, /* shape[0] counts samples */
  FUNNEL_BUFFER_HAS_FD = 2 /* another process can map fd, and finds the data at fd_offset */
};

/* Data, or with data NULL a description of one sample. In a description, a dimension of -1 varies
 * from item to item, and rank 0 means that the shape is unknown. The harness's buffers are packed
 * in row-major order. */
typedef struct funnel_buffer {
  uint32_t struct_size;
  uint32_t kind;
  uint32_t dtype;
  uint32_t layout;
  uint32_t memory;
  int32_t device;
  uint32_t flags;
  uint32_t rank;
  int64_t shape[FUNNEL_MAX_RANK];
  int64_t strides[FUNNEL_MAX_RANK]; /* in bytes */
  void* data;
  uint64_t bytes;
  /* Borrowed for the call. Numbers are reused: tell files apart by fstat's device and inode. */
  int64_t fd;
  uint64_t fd_offset;
} funnel_buffer;

/* ---- What a plugin declares ---- */

enum {
  FUNNEL_PARAM_BOOL = 1,
  FUNNEL_PARAM_INT = 2,
  FUNNEL_PARAM_FLOAT = 3,
  FUNNEL_PARAM_STRING = 4,
  FUNNEL_PARAM_PATH = 5, /* a string, made absolute from the config's folder */
  FUNNEL_PARAM_JSON = 6  /* any JSON value, read as text */
};

enum {
  FUNNEL_PARAM_HAS_RANGE = 1, /* min and max apply, both included */
  FUNNEL_PARAM_OPTIONAL = 2,  /* needs no value, though it has no default */
  FUNNEL_PARAM_TUNING = 4     /* changes how the job is done, not the job: its values compete */
};

typedef struct funnel_param {
  uint32_t struct_size;
  uint32_t type;
  const char* name; /* [a-z][a-z0-9_]*, and none of the harness's own keys */
  const char* help;
  const char* default_value;  /* as typed on a command line ("true", "0.5", "cold"), or NULL */
  const char* const* choices; /* for a string: ends with NULL. May be NULL. */
  double min;
  double max;
  uint64_t flags;
} funnel_param;

enum {
  FUNNEL_ROLE_SAMPLE = 0, /* takes one item */
  FUNNEL_ROLE_BATCH = 1,  /* takes a batch */
  FUNNEL_ROLE_SOURCE = 2  /* fetches the item whose index is ids[0] */
};

/* What the stage occupies while it is not computing on the CPU. */
enum {
  FUNNEL_RESOURCE_CPU = 0,
  FUNNEL_RESOURCE_DISK = 1,
  FUNNEL_RESOURCE_PCIE = 2,
  FUNNEL_RESOURCE_GPU = 3,
  FUNNEL_RESOURCE_NETWORK = 4
};

enum {
  /* The output has the input's kind, its memory unless gives_memory is set, and its shape unless
   * configure says otherwise. */
  FUNNEL_TRAIT_KEEPS_FORMAT = 1,
  /* Never reads its input. A batch of samples that cannot be stacked arrives as KIND_NONE. */
  FUNNEL_TRAIT_IGNORES_DATA = 2,
  /* Stands in for hardware. Every figure that follows from it is labelled as emulated. */
  FUNNEL_TRAIT_EMULATED = 4,
  /* A source that needs dataset_path. */
  FUNNEL_TRAIT_READS_DATASET = 8,
  /* Its host input and output carry FUNNEL_BUFFER_HAS_FD. */
  FUNNEL_TRAIT_SHARES_BUFFERS = 16,
  /* Its input arrives in memory of the kind takes_memory, from its FUNNEL_EXTENSION_MEMORY. */
  FUNNEL_TRAIT_SUPPLIES_INPUT_MEMORY = 32,
  /* Only moves data to a device or from one, so its output is in gives_memory, even if that is the
   * host's. Declare it; configure comes too late. Unless the config says otherwise, the stage takes
   * the device of the stage that it serves, and is left out if it is unavailable or that stage runs
   * on the CPU. */
  FUNNEL_TRAIT_ONLY_COPIES = 64,
  /* A copy that shares the lane of the GPU stage that it serves, and so does not overlap it. */
  FUNNEL_TRAIT_TAKES_TURNS = 128,
  /* See FUNNEL_EXTENSION_FAN_OUT. */
  FUNNEL_TRAIT_FANS_OUT = 256,
  /* See FUNNEL_EXTENSION_RAGGED. */
  FUNNEL_TRAIT_TAKES_RAGGED = 512,
  /* A batch stage that reads each batch's own count and shape, and so may follow a source of whole
   * batches that vary. */
  FUNNEL_TRAIT_TAKES_ANY_BATCH = 1024,
  /* See FUNNEL_EXTENSION_ATTACHMENTS. */
  FUNNEL_TRAIT_READS_ATTACHMENTS = 2048,
  /* A batch stage whose calls the harness times in the running pipeline, as for a served model. */
  FUNNEL_TRAIT_REPORTS_LATENCY = 4096,
  /* See FUNNEL_EXTENSION_REQUESTS. */
  FUNNEL_TRAIT_SENDS_REQUESTS = 8192
};

typedef struct funnel_traits {
  uint32_t struct_size;
  uint32_t role;
  uint32_t resource;
  uint32_t flags;
  uint32_t takes_kinds;
  uint32_t takes_memory;
  uint32_t gives_kind;
  uint32_t gives_memory; /* other than host memory, it comes from FUNNEL_EXTENSION_MEMORY */
} funnel_traits;

/* ---- What a plugin is told ---- */

/* Names the running callback to the harness. Use it on the callback's own thread. */
typedef struct funnel_context funnel_context;

enum {
  /* No stage comes before this one: its input is made up by the harness. */
  FUNNEL_SETUP_INPUT_IS_GENERATED = 1,
  /* From open on: no later stage looks at the data, and a later stage reads attachments. */
  FUNNEL_SETUP_OUTPUT_IS_UNREAD = 2,
  FUNNEL_SETUP_ATTACHMENTS_ARE_READ = 4
};

typedef struct funnel_setup {
  uint32_t struct_size;
  uint32_t batch_size;
  uint32_t image_size;
  int32_t device;
  uint32_t workers;       /* the number of instances; 0 in configure */
  uint32_t worker_index;  /* in create: which of them this is */
  uint32_t inner_threads; /* threads that one call may use; 0 in configure */
  uint32_t flags;
  uint64_t seed;
  uint64_t cache_bytes;       /* memory that the page cache can expect to keep */
  const char* name;           /* the pipeline entry's name */
  const char* dataset_path;   /* absolute, or NULL */
  const char* config_dir;     /* absolute */
  const funnel_buffer* input; /* describes one sample, also for a batch stage */
  /* The kinds that suit the stages after this one, for a stage that can give several. */
  uint32_t wanted_kinds;
  uint32_t reserved;
} funnel_setup;

enum {
  /* This call follows straight on the instance's last: its input was ready, and the worker has
   * run no other stage in between. */
  FUNNEL_CALL_INPUT_WAS_WAITING = 1
};

typedef struct funnel_call {
  uint32_t struct_size;
  uint32_t flags;
  uint64_t count;             /* items in this call: 1, or the batch size */
  const uint64_t* ids;        /* per item: its index in the source */
  const int64_t* labels;      /* per item: its class, or -1 */
  const uint64_t* seeds;      /* per item: the seed for anything random */
  const funnel_buffer* input; /* borrowed and read-only; KIND_NONE for a source */
} funnel_call;

enum { FUNNEL_CACHE_UNSPECIFIED = 0, FUNNEL_CACHE_WARM = 1, FUNNEL_CACHE_COLD = 2 };

typedef struct funnel_slice {
  uint32_t struct_size;
  uint32_t cache; /* for a source: read this way for one slice, or as configured if unspecified */
  /* For a source: a share of the items that the slice is likely to fetch. Any instance may fetch
   * them, and others besides. */
  uint64_t count;
  const uint64_t* ids;
} funnel_slice;

enum {
  /* The source honours funnel_slice.cache, and asks to be timed the other way too. */
  FUNNEL_DATASET_TIME_BOTH_CACHES = 1,
  /* Fetching an item may make it faster to fetch again, and the source cannot undo that. Every
   * slice then gets other items, in an order that the seed does not fix. */
  FUNNEL_DATASET_CACHE_IS_UNMANAGED = 2,
  /* The source declared READS_DATASET, but turned out to have data of its own. */
  FUNNEL_DATASET_IGNORES_PATH = 4
};

/* Filled in by a source. Zero means unknown. Only count is required, and not even that of a stream
 * or a source of whole batches. */
typedef struct funnel_dataset {
  uint32_t struct_size;
  uint32_t flags;
  uint64_t count;
  uint64_t total_bytes;
  uint64_t median_bytes;
  uint32_t median_width;
  uint32_t median_height;
  const char* fingerprint; /* depends on content, not on location; valid until close */
  uint32_t cache;          /* how the source means to read */
  uint32_t reserved;
} funnel_dataset;

/* Counters and facts that the harness interprets. Any other name is reported as it is. */
#define FUNNEL_COUNTER_BYTES "bytes"
#define FUNNEL_COUNTER_FLOPS "flops"
/* Of a source's bytes, those that came from storage. Report it only where zero means "cached". */
#define FUNNEL_COUNTER_STORAGE_BYTES "storage_bytes"
/* Of a remote source: its requests, and the seconds that they waited for their first byte. */
#define FUNNEL_COUNTER_REQUESTS "requests"
#define FUNNEL_COUNTER_FIRST_BYTE_SECONDS "first_byte_seconds"
/* Of a stage that pads: all the places in its batches, and those that only hold padding. */
#define FUNNEL_COUNTER_PLACES "places"
#define FUNNEL_COUNTER_PADDING "padding"
/* Of a GPU stage: the seconds in which the GPU waited for the call's own thread to give it work. */
#define FUNNEL_COUNTER_HOST_SECONDS "host_seconds"
/* What the stage is, for the summary's first lines. A batch stage's follows "Model: ". */
#define FUNNEL_FACT_DESCRIPTION "description"
/* A sentence on what the stage's figure leaves out. */
#define FUNNEL_FACT_CAVEAT "caveat"
/* Any text, from a model stage that runs only a part of the model, which is then slower. */
#define FUNNEL_FACT_UPPER_BOUND "upper_bound"
/* What an item is, in the singular, if it is not an image. The last stage before the batches that
 * says so names the rate. */
#define FUNNEL_FACT_ITEM "item"
/* The name of one of the stage's counters, such as "tokens", in which to give the rate as well. */
#define FUNNEL_FACT_UNIT "unit"
/* What ran: a processor's name, a library with its version, and the library's algorithm. */
#define FUNNEL_FACT_DEVICE "device"
#define FUNNEL_FACT_LIBRARY "library"
#define FUNNEL_FACT_ALGORITHM "algorithm"
/* Of an NVIDIA GPU, as "0000:0A:00.0". The harness then records that GPU's state under load. */
#define FUNNEL_FACT_PCI_BUS_ID "pci_bus_id"
/* "gpu", from a stage that declared the CPU and found by running that it occupies a GPU. */
#define FUNNEL_FACT_RESOURCE "resource"
/* Of a source: the ids of a few of its largest items, joined by commas, for advise to time. */
#define FUNNEL_FACT_LARGEST_ITEMS "largest_items"

/* ---- The two sides ---- */

/* Valid for the life of the process. A misused function fails the running callback. */
typedef struct funnel_host {
  uint32_t struct_size;
  uint32_t interface_version;
  /* [any thread] NULL for a name that this harness does not know. */
  const void* (*get_extension)(const char* name);

  /* In any callback. */
  void (*set_message)(funnel_context* context, const char* message);
  /* From open on. */
  void (*set_fact)(funnel_context* context, const char* key, const char* value);
  void (*warn)(funnel_context* context, const char* id, const char* message);

  /* In any callback but probe. Values are checked against the parameter table before they get
   * here. param_int also reads a bool, and param_string a path or JSON. */
  int32_t (*param_is_set)(funnel_context* context, const char* name);
  int64_t (*param_int)(funnel_context* context, const char* name);
  double (*param_float)(funnel_context* context, const char* name);
  const char* (*param_string)(funnel_context* context, const char* name);

  /* In process. Returns the call's output, uninitialised, with the kind, dtype, layout, rank and
   * shape of wanted; on NULL, return FUNNEL_FAILED. A batch stage includes the batch dimension.
   * alignment is 0, or a power of two up to 4096: the data then starts at a multiple of it and is
   * writable up to the next one. A second request replaces the first. */
  const funnel_buffer* (*allocate_output)(funnel_context* context, const funnel_buffer* wanted,
                                          uint64_t alignment);
  /* In process. Makes the input the output, without a copy. */
  void (*pass_input)(funnel_context* context);
  /* In process, for a source or a sample stage. */
  void (*set_label)(funnel_context* context, int64_t label);

  /* In process. Totals for the call, which the harness reports per item. */
  void (*add_counter)(funnel_context* context, const char* name, double amount);
  void (*add_part_time)(funnel_context* context, const char* name, double seconds);
  void (*add_device_time)(funnel_context* context, double seconds);
  /* CPU time that other threads or processes spent on this call. */
  void (*add_cpu_time)(funnel_context* context, double seconds);
  /* Where the call waits for another thread or process: the time for which that one could have run,
   * but was in the run queue or had lost its core to a hypervisor. Unreported, it counts as sleep.
   */
  void (*add_time_without_core)(funnel_context* context, double queued, double stolen);
} funnel_host;

/* It, and all that it points to, stays valid for the life of the process. */
typedef struct funnel_plugin {
  uint32_t struct_size;
  uint32_t interface_version; /* FUNNEL_INTERFACE_VERSION */
  const char* stage;          /* with backend, must match the file's name */
  const char* backend;
  const char* help;
  int64_t priority; /* "backend": "auto" takes the available one of highest priority */
  const funnel_traits* traits;
  const funnel_param* const* params; /* ends with NULL. May be NULL. */

  /* [any thread] NULL for a name that the plugin does not know. */
  const void* (*get_extension)(const char* name);

  /* [control] Can it run on this machine? If not, FUNNEL_UNAVAILABLE and the reason. It may run in
   * another process than the callbacks below. */
  funnel_status (*probe)(funnel_context* context);

  /* [control] Checks the parameters against each other and the input, and describes one sample of
   * the output, which the harness then holds the stage to. traits and output arrive filled in from
   * the declaration, and may be changed. It runs for every sweep point before anything is measured,
   * in another process than open, and any failure is reported as a config mistake. It may run again
   * when more is known of the input's shape, and must then give the same traits. Keep it cheap and
   * free of side effects. */
  funnel_status (*configure)(funnel_context* context, const funnel_setup* setup,
                             funnel_traits* traits, funnel_buffer* output);

  /* [control] The state that the entry's workers share: a lock, a database. close runs if open
   * succeeded, after every destroy. */
  funnel_status (*open)(funnel_context* context, const funnel_setup* setup, void** shared);
  void (*close)(void* shared);

  /* [worker] One instance per worker. Without create, the instance is the shared state. */
  funnel_status (*create)(funnel_context* context, const funnel_setup* setup, void* shared,
                          void** instance);
  void (*destroy)(void* instance);

  /* [worker] Untimed. A slice is a stretch of timed calls, with a pause before it. */
  funnel_status (*before_slice)(funnel_context* context, void* instance, const funnel_slice* slice);
  /* [worker] Untimed. If it succeeds, process follows at once, with the same call. */
  funnel_status (*before_item)(funnel_context* context, void* instance, const funnel_call* call);

  /* [worker] Timed. Calls allocate_output or pass_input, unless the stage gives KIND_NONE. All its
   * work, on a device too, is complete when it returns. */
  funnel_status (*process)(funnel_context* context, void* instance, const funnel_call* call);

  /* [control] Required of a source; runs after open. */
  funnel_status (*describe_dataset)(funnel_context* context, void* shared, funnel_dataset* dataset);
  /* [control] What to call an item in messages, such as its path. Valid until the next call. */
  const char* (*item_name)(funnel_context* context, void* shared, uint64_t id);

  /* [control] In a pipeline without a source, describes one sample of the input to generate: an
   * image or a float32 tensor, of a fixed shape. It is asked of each stage up to the first that
   * does not keep its input's format, and the last answer counts. input arrives with the answer so
   * far, and setup's own input is empty. It runs before configure, under the same rules. */
  funnel_status (*describe_input)(funnel_context* context, const funnel_setup* setup,
                                  funnel_buffer* input);
} funnel_plugin;

/* The one export. It may be called more than once. */
__attribute__((visibility("default"))) const funnel_plugin* funnel_plugin_entry(
    const funnel_host* host);

/* ---- Extensions ---- */

/* Of a plugin: memory that the harness cannot make itself. The harness pools it. */
#define FUNNEL_EXTENSION_MEMORY "funnel.memory/1"
typedef struct funnel_memory_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [any thread, concurrently, between open and close] block arrives with memory, device and bytes
   * set. Set data, aligned to 64 bytes or more, and the fd fields if another process can map it. */
  funnel_status (*allocate)(funnel_context* context, void* shared, funnel_buffer* block);
  void (*release)(void* shared, const funnel_buffer* block);
} funnel_memory_extension;

/* Of a source that knows its items' sizes without fetching them. The harness then draws items of
 * every size in proportion, so that rare large ones do not make a short measurement unsteady. */
#define FUNNEL_EXTENSION_ITEM_SIZES "funnel.item_sizes/1"
typedef struct funnel_item_sizes_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [control] After describe_dataset. Zero if it is not known. */
  uint64_t (*item_bytes)(void* shared, uint64_t id);
} funnel_item_sizes_extension;

/* Of a source: what its items are like. The result keeps this, and advise draws on it. */
#define FUNNEL_EXTENSION_PROFILE "funnel.profile/1"
/* A spread is the minimum, the 10th percentile, the median, the 90th percentile and the maximum. */
#define FUNNEL_SPREAD_SIZE 5
/* It arrives zeroed. Its pointers stay valid until close. */
typedef struct funnel_profile {
  uint32_t struct_size;
  uint32_t reserved;
  /* Of all the items. */
  uint64_t bytes[FUNNEL_SPREAD_SIZE];
  uint64_t largest_count;
  const uint64_t* largest_ids; /* the largest first */
  const uint64_t* largest_bytes;
  /* From the headers of a sample of the items. Unreadable ones count in no later field. */
  uint64_t sampled;
  uint64_t unreadable;
  uint64_t progressive_jpegs;
  uint64_t width[FUNNEL_SPREAD_SIZE];
  uint64_t height[FUNNEL_SPREAD_SIZE];
  uint64_t pixels[FUNNEL_SPREAD_SIZE];
  uint64_t format_count;
  const char* const* format_names; /* "jpeg", "png" and so on */
  const uint64_t* format_items;
} funnel_profile;
typedef struct funnel_profile_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [control] After describe_dataset. */
  void (*describe_profile)(void* shared, funnel_profile* profile);
} funnel_profile_extension;

/* Of a source that is read from start to end, and ignores the call's id. Each instance reads a
 * share of its own. When process returns FUNNEL_END, the harness starts the next pass and calls it
 * again. */
#define FUNNEL_EXTENSION_STREAM "funnel.stream/1"
typedef struct funnel_stream_pass {
  uint32_t struct_size;
  uint32_t reserved;
  /* The instance is reader `index` of `readers`, over all ranks. */
  uint64_t index;
  uint64_t readers;
  uint64_t epoch; /* the passes that it has finished */
} funnel_stream_pass;
typedef struct funnel_stream_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [control] After describe_dataset. The most readers that can each have a share, such as the
   * number of shards. The harness runs no more, and says so. */
  uint64_t (*parts)(void* shared);
  /* [worker] Starts a pass. The first comes after create, and is untimed. */
  funnel_status (*rewind)(funnel_context* context, void* instance, const funnel_stream_pass* pass);
  /* [worker] After process: the id of the item that it gave or skipped, the same in every pass. */
  uint64_t (*last_id)(void* instance);
} funnel_stream_extension;

/* Of a source that runs workers of its own, as many as open's setup.workers, and gives whole
 * batches. It has one instance, and only batch stages may follow it. Its output's first dimension
 * counts the items. It starts again by itself at its end, reports its workers' time with
 * add_cpu_time, and throws away in before_slice what they made ahead during the pause.
 *
 * Unless every later stage has IGNORES_DATA or TAKES_ANY_BATCH, all its batches need the shape of
 * the first, and setup.batch_size items. A batch with fewer is then left out. */
#define FUNNEL_EXTENSION_BATCH_SOURCE "funnel.batch_source/1"
typedef struct funnel_batch_source_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [control] After describe_dataset. Zero makes it an ordinary source after all. */
  int32_t (*gives_batches)(void* shared);
} funnel_batch_source_extension;

/* Of the harness, for a source or sample stage with FUNNEL_TRAIT_FANS_OUT. It gives any number of
 * items for one input. With none, the input is filtered out, which unlike FUNNEL_SKIP is no fault.
 */
#define FUNNEL_EXTENSION_FAN_OUT "funnel.fan_out/1"
typedef struct funnel_fan_out_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* In process, in place of allocate_output and pass_input. Each call adds an item, which has the
   * input's id, the label as it is then, and a seed of its own. All stay valid until process
   * returns. */
  const funnel_buffer* (*add_output)(funnel_context* context, const funnel_buffer* wanted);
} funnel_fan_out_extension;

/* Of the harness, for a first batch stage with FUNNEL_TRAIT_TAKES_RAGGED. Its samples are not
 * stacked and may differ in shape, so the call's input has no data. */
#define FUNNEL_EXTENSION_RAGGED "funnel.ragged/1"
typedef struct funnel_ragged_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* In process. Borrowed and read-only. */
  const funnel_buffer* (*sample)(funnel_context* context, uint64_t index);
  /* In process. The item is named, and left out of the rates. Its row of the output must still be
   * written, with anything, so that later stages get batches of one size. */
  void (*skip_sample)(funnel_context* context, uint64_t index, const char* reason);
} funnel_ragged_extension;

/* Of the harness: bytes that travel with an item past other stages, as its label does, to a stage
 * with FUNNEL_TRAIT_READS_ATTACHMENTS. The two stages must agree on what they mean. */
#define FUNNEL_EXTENSION_ATTACHMENTS "funnel.attachments/1"
typedef struct funnel_attachments_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* In process. Copies them, in place of any that the item had. A whole batch has them on item 0.
   */
  void (*attach)(funnel_context* context, const void* data, uint64_t bytes);
  /* In process. NULL if the call's item has none. */
  const void* (*attached)(funnel_context* context, uint64_t index, uint64_t* bytes);
} funnel_attachments_extension;

/* Of the harness: what a run asked of a network, which may cost money. Count set-up too. */
#define FUNNEL_EXTENSION_TRAFFIC "funnel.traffic/1"
typedef struct funnel_traffic_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* [any thread] The retries are among the requests. */
  void (*add)(uint64_t requests, uint64_t retries, uint64_t bytes);
} funnel_traffic_extension;

/* Of the harness, for a last stage with FUNNEL_TRAIT_SENDS_REQUESTS, which loads a server. The
 * pipeline then runs once, without a pause, and only the items of answered requests count. */
#define FUNNEL_EXTENSION_REQUESTS "funnel.requests/1"
enum {
  FUNNEL_REPLY_ANSWERED = 0,
  FUNNEL_REPLY_REJECTED = 1, /* the request is at fault, as with most of HTTP's 4xx */
  FUNNEL_REPLY_FAILED = 2,   /* the server is */
  FUNNEL_REPLY_UNREACHABLE = 3,
  FUNNEL_REPLY_BUSY = 4, /* it asks for less load, or is not ready */
  FUNNEL_REPLY_TIMED_OUT = 5
};
typedef struct funnel_requests_extension {
  uint32_t struct_size;
  uint32_t reserved;
  /* In process, once the request is ready. With a rate, it waits for the next place in a schedule
   * of that many requests a second, from which the latency then counts. Zero means: send nothing,
   * and return FUNNEL_OK. That is always so while the stage is timed alone. */
  int32_t (*begin)(funnel_context* context, uint64_t items, double rate);
  /* In the same call. cause says why it was not answered. No request begins for pause_seconds. */
  void (*end)(funnel_context* context, uint32_t reply, const char* cause, double pause_seconds);
} funnel_requests_extension;
/* Facts of such a stage, set in open: the batch size and image side that the server insists on, and
 * "files" or "pixels" if it takes those and not normalised numbers. */
#define FUNNEL_FACT_SERVER_BATCH_SIZE "server_batch_size"
#define FUNNEL_FACT_SERVER_IMAGE_SIZE "server_image_size"
#define FUNNEL_FACT_SERVER_TAKES "server_takes"

/* Of the harness: a few words beside the progress bar during a long set-up. */
#define FUNNEL_EXTENSION_PROGRESS "funnel.progress/1"
typedef struct funnel_progress_extension {
  uint32_t struct_size;
  uint32_t reserved;
  void (*show)(const char* text); /* [any thread] */
} funnel_progress_extension;

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,performance-enum-size,readability-identifier-naming) */

#endif
