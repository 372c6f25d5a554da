/*
 * helpers.c
 *		Background workers that turn slices of a long file of queries into finished rows.
 *
 * Splitting, reading, fingerprinting and compressing are over half of a load, and need no table.
 * The loading process puts slices of its file in shared memory; a helper makes tuples of them; the
 * loading process alone writes. (Parallel query would forbid it to delete a replaced row.)
 *
 * A helper is never needed. If it does not start, meets an error or is killed, its slice comes
 * back unread, and the loading process reads it and raises any error itself.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "port/atomics.h"
#include "postmaster/bgworker.h"
#include "storage/condition_variable.h"
#include "storage/dsm.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "load/details.h"
#include "load/helpers.h"
#include "load/row_count.h"
#include "load/writer.h"

/* The loading process cannot write faster than this many can read. */
#define MAX_HELPERS 3
#define SLOTS 8
#define RESULT_BYTES (6 * SLICE_BYTES)

/* A helper's slice is stored as a batch of its own, which is slow for only a few rows. */
#define MIN_SLICE_BYTES 8192

StaticAssertDecl(SLICE_ROWS <= BATCH_ROWS, "a slice's details must fit one block");

typedef enum SlotState
{
	SLOT_FREE,
	SLOT_WAITING,
	SLOT_CLAIMED,
	SLOT_DONE,
	SLOT_UNREAD
} SlotState;

typedef struct Slot
{
	pg_atomic_uint32 state;
	Slice slice;
	size_t block_length; /* of the tuple of details that the results begin with, if any */
	size_t result_length;
	char results[RESULT_BYTES];
} Slot;

/* In a slot's results, followed by its tuple, the account's name and locator, and its pattern. */
typedef struct RowResult
{
	size_t size; /* with all that */
	int64 line;
	int repairs;
	uint32 tuple_length;
	bool has_pattern;
	int64 fingerprint;
	size_t pattern_length;
} RowResult;

typedef struct Shared
{
	Oid database;
	Oid user;
	Format format;
	Spelling spelling;
	int64 stated_rows;
	char zone[TZ_STRLEN_MAX + 1];
	char abbreviations[NAMEDATALEN];
	int nfields;
	char names[MAX_HEADER_COLUMNS][NAMEDATALEN];

	pg_atomic_uint32 is_over;
	ConditionVariable slice_given;
	ConditionVariable slice_returned;
	Slot slots[SLOTS];
} Shared;

struct Helpers
{
	dsm_segment *segment;
	Shared *shared;
	Reader *file;
	Reader *slices;
	Slot *returned; /* the one being loaded */
	size_t offset;	/* in its results */
	View *blocks;
	Row *block; /* its details */
};

static bool
claim(Slot *slot, uint32 state)
{
	return pg_atomic_read_u32(&slot->state) == state &&
		   pg_atomic_compare_exchange_u32(&slot->state, &state, SLOT_CLAIMED);
}

static void
publish(Slot *slot, SlotState state, ConditionVariable *news)
{
	pg_atomic_exchange_u32(&slot->state, state);
	ConditionVariableBroadcast(news);
}

/* Also runs when the load fails or is cancelled. */
static void
dismiss_helpers(dsm_segment *segment, Datum argument)
{
	Shared *shared = dsm_segment_address(segment);

	pg_atomic_exchange_u32(&shared->is_over, true);
	ConditionVariableBroadcast(&shared->slice_given);
}

static void
describe_job(Shared *shared, const Reader *reader, const Spelling *spelling, int64 stated_rows)
{
	shared->database = MyDatabaseId;
	shared->user = GetAuthenticatedUserId();
	shared->format = format_of(reader);
	shared->spelling = *spelling;
	shared->stated_rows = stated_rows;
	strlcpy(shared->zone, spelling->zone ? pg_get_timezone_name(spelling->zone) : "",
			sizeof(shared->zone));
	strlcpy(shared->abbreviations, GetConfigOption("timezone_abbreviations", false, false),
			NAMEDATALEN);
	shared->nfields = reader->header.count;
	for (int i = 0; i < reader->header.count; i++)
		strlcpy(shared->names[i], label_of(reader->header.names[i]), NAMEDATALEN);

	pg_atomic_init_u32(&shared->is_over, false);
	ConditionVariableInit(&shared->slice_given);
	ConditionVariableInit(&shared->slice_returned);
	for (int i = 0; i < SLOTS; i++)
		pg_atomic_init_u32(&shared->slots[i].state, SLOT_FREE);
}

Helpers *
helpers_start(Reader *reader, const Spelling *spelling, int64 stated_rows)
{
	BackgroundWorker worker = {.bgw_name = "snowcost load helper",
							   .bgw_type = "snowcost load helper",
							   .bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "snowcost",
							   .bgw_function_name = "snowcost_load_helper"};
	int wanted = Min(max_parallel_maintenance_workers, MAX_HELPERS);
	dsm_segment *segment =
		wanted > 0 ? dsm_create(sizeof(Shared), DSM_CREATE_NULL_IF_MAXSEGMENTS) : NULL;
	int started = 0;
	Helpers *helpers;

	if (segment == NULL)
		return NULL;
	describe_job(dsm_segment_address(segment), reader, spelling, stated_rows);
	on_dsm_detach(segment, dismiss_helpers, 0);
	worker.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment));
	while (started < wanted && RegisterDynamicBackgroundWorker(&worker, NULL))
		started++;
	if (started == 0)
	{
		dsm_detach(segment);
		return NULL;
	}

	helpers = palloc(sizeof(Helpers));
	*helpers =
		(Helpers){.segment = segment,
				  .shared = dsm_segment_address(segment),
				  .file = reader,
				  .slices = open_slices(reader->view, &reader->header, format_of(reader), reader),
				  .blocks = own_view("query_details")};
	helpers->block = make_row(helpers->blocks);
	return helpers;
}

void
helpers_stop(Helpers *helpers)
{
	dsm_detach(helpers->segment);
}

bool
helpers_give_slices(Helpers *helpers)
{
	for (Slot *slot = helpers->shared->slots; slot < helpers->shared->slots + SLOTS; slot++)
	{
		if (pg_atomic_read_u32(&slot->state) != SLOT_FREE)
			continue;
		if (!take_slice(helpers->file, &slot->slice))
			return false;
		publish(slot, slot->slice.length < MIN_SLICE_BYTES ? SLOT_UNREAD : SLOT_WAITING,
				&helpers->shared->slice_given);
	}
	return true;
}

/* In the file's order, which keeps the table in the order of time. */
static Slot *
claim_first(Shared *shared, SlotState state)
{
	Slot *first;

	do
	{
		first = NULL;
		for (Slot *slot = shared->slots; slot < shared->slots + SLOTS; slot++)
			if (pg_atomic_read_u32(&slot->state) == state &&
				(!first || slot->slice.line < first->slice.line))
				first = slot;
	} while (first && !claim(first, state));
	return first;
}

static bool
is_any_out(Shared *shared)
{
	for (Slot *slot = shared->slots; slot < shared->slots + SLOTS; slot++)
		if (pg_atomic_read_u32(&slot->state) != SLOT_FREE)
			return true;
	return false;
}

static void
deform(void *data, size_t length, const View *view, Row *row)
{
	heap_deform_tuple(&(HeapTupleData){.t_len = length, .t_data = data}, view->descriptor,
					  row->values, row->nulls);
}

bool
helpers_return_slice(Helpers *helpers, Reader **unread)
{
	Shared *shared = helpers->shared;
	Slot *slot;

	if (helpers->returned)
		pg_atomic_exchange_u32(&helpers->returned->state, SLOT_FREE);
	*unread = NULL;

	while (!(slot = claim_first(shared, SLOT_DONE)) && is_any_out(shared))
	{
		if ((slot = claim_first(shared, SLOT_UNREAD)) || (slot = claim_first(shared, SLOT_WAITING)))
		{
			begin_slice(*unread = helpers->slices, &slot->slice);
			break;
		}
		ConditionVariableSleep(&shared->slice_returned, PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();

	helpers->returned = slot;
	if (slot && !*unread && (helpers->offset = MAXALIGN(slot->block_length)) > 0)
		deform(slot->results, slot->block_length, helpers->blocks, helpers->block);
	return slot != NULL;
}

/* The row is in the current memory context. Its values and the rest last until the next slice. */
bool
helpers_next_row(Helpers *helpers, ReadRow *read, Pattern *pattern, int64 *line)
{
	const View *view = helpers->slices->view;
	RowResult *result = (RowResult *) (helpers->returned->results + helpers->offset);

	if (helpers->offset == helpers->returned->result_length)
		return false;
	helpers->offset += result->size;

	read->row = make_row(view);
	read->row->is_derived = true;
	read->row->block = helpers->returned->block_length > 0 ? helpers->block : NULL;
	deform(result + 1, result->tuple_length, view, read->row);
	read->repairs = result->repairs;
	read->account_name = (char *) (result + 1) + result->tuple_length;
	read->account_locator = strchr(read->account_name, '\0') + 1;
	*pattern = (Pattern){result->fingerprint,
						 result->has_pattern ? strchr(read->account_locator, '\0') + 1 : NULL,
						 result->pattern_length};
	*line = result->line;
	return true;
}

/* The rest runs in a helper. */

typedef struct Tools
{
	Reader *reader;
	Mapping *mapping;
	Deriver *deriver;
	Details *details;
	View *blocks;
} Tools;

static Slot *claimed_slot;

static void
return_unread(dsm_segment *segment, Datum argument)
{
	if (claimed_slot)
		publish(claimed_slot, SLOT_UNREAD,
				&((Shared *) dsm_segment_address(segment))->slice_returned);
}

static bool
append_result(Slot *slot, const ReadRow *read, HeapTuple tuple, Pattern pattern)
{
	RowResult *result = (RowResult *) (slot->results + slot->result_length);
	size_t size = MAXALIGN(sizeof(RowResult) + tuple->t_len + strlen(read->account_name) +
						   strlen(read->account_locator) + 2 + pattern.length);
	char *at = (char *) (result + 1);

	if (size > RESULT_BYTES - slot->result_length)
		return false;
	slot->result_length += size;
	*result = (RowResult){size,			 read->row->line,	   read->repairs,
						  tuple->t_len,	 pattern.text != NULL, pattern.fingerprint,
						  pattern.length};
	memcpy(at, tuple->t_data, tuple->t_len);
	at = stpcpy(at + tuple->t_len, read->account_name) + 1;
	at = stpcpy(at, read->account_locator) + 1;
	if (pattern.text)
		memcpy(at, pattern.text, pattern.length);
	return true;
}

static void
begin_results(Slot *slot, const View *blocks, const Row *block)
{
	HeapTuple tuple =
		block ? heap_form_tuple(blocks->descriptor, block->values, block->nulls) : NULL;

	slot->block_length = tuple && tuple->t_len <= RESULT_BYTES / 3 ? tuple->t_len : 0;
	slot->result_length = MAXALIGN(slot->block_length);
	if (slot->block_length > 0)
		memcpy(slot->results, tuple->t_data, tuple->t_len);
}

/* False if the results do not fit, or the slice tells something new of the file. */
static bool
read_slice(Slot *slot, const Tools *tools, const Spelling *known, int64 stated_rows)
{
	Reader *reader = tools->reader;
	Spelling spelling = *known;
	RowCount row_count = {.stated = stated_rows};
	ReadRow reads[SLICE_ROWS];
	Row *rows[SLICE_ROWS];
	int count = 0;

	MemoryContextReset(CurrentMemoryContext);
	for (begin_slice(reader, &slot->slice); reader->next(reader) == READ_ROW; count++)
	{
		ReadRow read = read_row(tools->mapping, reader, &spelling);

		CHECK_FOR_INTERRUPTS();
		if (tools->mapping->export_rows != NO_COLUMN)
			state_row_count(&row_count, &spelling, reader->fields[tools->mapping->export_rows]);
		reads[count] = (ReadRow){read.row, read.repairs, pstrdup(read.account_name),
								 pstrdup(read.account_locator)};
		rows[count] = read.row;
		read.row->line = reader->line;
	}

	begin_results(slot, tools->blocks, details_pack(tools->details, rows, count));
	for (int i = 0; i < count; i++)
	{
		Pattern pattern = derive_from_text(tools->deriver, rows[i]);
		HeapTuple tuple =
			heap_form_tuple(reader->view->descriptor, rows[i]->values, rows[i]->nulls);

		if (!append_result(slot, &reads[i], tuple, pattern))
			return false;
		heap_freetuple(tuple);
	}
	return row_count.stated == stated_rows && spelling.decimal_mark == known->decimal_mark &&
		   spelling.assumed_mark == known->assumed_mark &&
		   spelling.needs_evidence == known->needs_evidence;
}

/* NULL once the load is over. */
static Slot *
await_slice(Shared *shared)
{
	Slot *slot = NULL;

	while (!pg_atomic_read_u32(&shared->is_over) && !(slot = claim_first(shared, SLOT_WAITING)))
		ConditionVariableSleep(&shared->slice_given, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	return slot;
}

static void
help(Shared *shared)
{
	Header header = {shared->nfields, palloc(shared->nfields * sizeof(char *))};
	Spelling spelling = shared->spelling;
	View *view = queries_view();
	Tools tools = {.mapping = palloc0(sizeof(Mapping)),
				   .deriver = deriver_create(view),
				   .details = details_describe(view),
				   .blocks = own_view("query_details")};

	for (int i = 0; i < header.count; i++)
		header.names[i] = shared->names[i];
	spelling.zone = shared->zone[0] ? pg_tzset(shared->zone) : NULL;
	tools.reader = open_slices(view, &header, shared->format, NULL);
	map_header(tools.mapping, tools.reader);
	pgstat_progress_end_command(); /* COPY's parser began one */

	/* Its first block outlives a reset, so that slices do not go back to malloc. */
	MemoryContextSwitchTo(AllocSetContextCreate(CurrentMemoryContext, "snowcost slice",
												2 * RESULT_BYTES, RESULT_BYTES, 2 * RESULT_BYTES));
	while ((claimed_slot = await_slice(shared)) &&
		   read_slice(claimed_slot, &tools, &spelling, shared->stated_rows))
	{
		Slot *done = claimed_slot;

		claimed_slot = NULL;
		publish(done, SLOT_DONE, &shared->slice_returned);
	}
}

void
snowcost_load_helper(Datum segment_handle)
{
	dsm_segment *segment;
	Shared *shared;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	segment = dsm_attach(DatumGetUInt32(segment_handle));
	if (segment == NULL)
		return;
	shared = dsm_segment_address(segment);
	on_dsm_detach(segment, return_unread, 0);

	BackgroundWorkerInitializeConnectionByOid(shared->database, shared->user, 0);
	StartTransactionCommand();
	SetConfigOption("DateStyle", "ISO, MDY", PGC_USERSET, PGC_S_SESSION);
	SetConfigOption("TimeZone", "UTC", PGC_USERSET, PGC_S_SESSION);
	SetConfigOption("timezone_abbreviations", shared->abbreviations, PGC_USERSET, PGC_S_SESSION);
	help(shared);
}
