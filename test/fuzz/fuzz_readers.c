/*
 * fuzz_readers.c
 *		Any file gives rows or a proper error, the same whether it is read whole, through a small
 *		window or in slices. Any text, written as a field in any dialect, is read back as it was.
 *
 * The readers are built on the server's COPY and JSON parsers, so this runs in a server.
 *
 * Sources: test/fuzz/server.c src/load/delimited_reader.c src/load/json_reader.c
 * Sources: src/load/progress.c src/load/records.c src/load/sql.c src/load/views.c
 */
#include "postgres.h"

#include <sys/mman.h>

#include "mb/pg_wchar.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "backend.h"
#include "load/input.c" /* NOLINT(bugprone-suspicious-include) */
#include "load/reader.h"

typedef enum Way
{
	WAY_WHOLE,
	WAY_SMALL_WINDOW,
	WAY_SLICES
} Way;

/* Short names, which mutations can hit. As with real views, one header may fit both. */
static View views[] = {{.name = "texts", .identifying = "id", .required = "text"},
					   {.name = "sizes", .identifying = "day|bytes", .required = "day"}};

/* What the reading under way has given, and the reader that an error would be placed by. */
static StringInfoData transcript;
static Reader *file;
static Reader *current;

char *
printable(const char *text)
{
	fail("no file is opened by name");
}

/* A window with no room to spare, so that any step beyond it is caught. */
static void
read_from(Source *source, off_t offset, size_t capacity)
{
	REQUIRE(lseek(source->file, offset, SEEK_SET) == offset);
	source->capacity = capacity;
	source->input.data = source->window = palloc(capacity + 1);
	source->input.size = 0;
	source->input.at_end = false;
	input_extend(&source->input);
}

static Source *
source_of(const char *data, size_t size)
{
	static int descriptor = -1;
	Source *source = palloc0(sizeof(Source));

	if (descriptor < 0)
		descriptor = memfd_create("export", 0);
	REQUIRE(pwrite(descriptor, data, size, 0) == size && ftruncate(descriptor, size) == 0);
	source->file = descriptor;
	source->input.line = 1;
	read_from(source, 0, size + 1);
	return source;
}

static Reader *
open_reader(Input *input)
{
	return (looks_like_json(input) ? open_json : open_delimited)(
		input, list_make2(&views[0], &views[1]), "export");
}

static ReadResult
transcribe_next(Reader *reader)
{
	ReadResult result;

	current = reader;
	result = reader->next(reader);
	if (result == READ_END)
		return result;
	appendStringInfo(&transcript, "line " INT64_FORMAT ", %s:", reader->line, reader->view->name);
	for (int i = 0; i < reader->header.count; i++)
	{
		const char *field = result == READ_ROW ? reader->fields[i] : reader->header.names[i];

		REQUIRE(result != READ_ROW || field == NULL || pg_verifymbstr(field, strlen(field), true));
		appendStringInfo(&transcript, field ? " [%s]" : " null", field);
	}
	appendStringInfoString(&transcript, result == READ_HEADER ? " header\n"
										: reader->had_nul	  ? " repaired\n"
															  : "\n");
	return result;
}

static void
transcribe_slices(void)
{
	static Slice slice;

	while (take_slice(file, &slice))
	{
		Reader *slices = open_slices(file->view, &file->header, format_of(file), file);
		ReadResult result;

		begin_slice(slices, &slice);
		while ((result = transcribe_next(slices)) != READ_END)
			REQUIRE(result != READ_HEADER);
	}
}

static void
transcribe_rows(const char *data, size_t size, Way way)
{
	Source *source = source_of(data, size);

	/* The header and the dialect are found in the first window, which is a large one. */
	if ((file = open_reader(&source->input)) == NULL)
		return;
	if (way != WAY_WHOLE)
		read_from(source, size - source->input.size, way == WAY_SLICES ? 64 : 1 + size % 16);
	do
	{
		if (way == WAY_SLICES && file->delimiter)
			transcribe_slices();
	} while (transcribe_next(file) != READ_END);
}

static char *
transcribe(const char *data, size_t size, Way way)
{
	MemoryContext context = CurrentMemoryContext;

	initStringInfo(&transcript);
	file = current = NULL;
	PG_TRY();
	{
		transcribe_rows(data, size, way);
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (error->sqlerrcode == ERRCODE_INTERNAL_ERROR)
			fail(error->message);
		appendStringInfo(&transcript, "line " INT64_FORMAT ": error %s\n",
						 current ? current->line : 0, error->message);
	}
	PG_END_TRY();
	if (file)
		file->close(file);
	return transcript.data;
}

static void
require_transcript(const char *data, size_t size, Way way, const char *expected, const char *what)
{
	if (strcmp(transcribe(data, size, way), expected) == 0)
		return;
	fprintf(stderr, "expected:\n%sgot:\n%s", expected, transcript.data);
	fail(what);
}

static char *
escaped(const char *text, const char *special, char escape)
{
	char *copy = palloc0(2 * strlen(text) + 1);

	for (char *end = copy; *text; *end++ = *text++)
		if (strchr(special, *text))
			*end++ = escape;
	return copy;
}

static void
require_read_back(const char *export, const char *rows)
{
	require_transcript(export, strlen(export), WAY_WHOLE, rows, "a text is read as it was written");
}

static void
check_dialects(const char *text)
{
	StringInfoData json;

	require_read_back(psprintf("\"id\",text\n1,\"%s\"\n", escaped(text, "\"", '"')),
					  psprintf("line 2, texts: [1] [%s]\n", text));

	/* The first row leaves no doubt of the dialect. */
	require_read_back(psprintf("text,id\n\\\\N,1\"\n%s,2\n", escaped(text, "\\,\n", '\\')),
					  psprintf("line 2, texts: [\\N] [1\"]\nline 3, texts: [%s] [2]\n", text));

	initStringInfo(&json);
	escape_json(&json, text);
	require_read_back(psprintf("{\"id\":1,\"text\":%s,\"tag\":[%s]}", json.data, json.data),
					  psprintf("line 1, texts: [1] [%s] [[%s]]\n", text, json.data));
}

int
LLVMFuzzerTestOneInput(const uint8 *bytes, size_t size)
{
	const char *data = (const char *) bytes;
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "fuzz", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	const char *whole = transcribe(data, size, WAY_WHOLE);

	require_transcript(data, size, WAY_SMALL_WINDOW, whole, "the window's size changes nothing");
	require_transcript(data, size, WAY_SLICES, whole, "slices change nothing");
	if (pg_verifymbstr(data, size, true))
		check_dialects(pnstrdup(data, size));

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
	free_everything();
	return 0;
}
