/*
 * json_reader.c
 *		JSON Lines and JSON arrays, split into fields by the server's JSON parser.
 *
 * Numbers stay as written, so that the same rules read them as in any other file.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/jsonfuncs.h"

#include "load/progress.h"
#include "load/reader.h"
#include "pg/compat.h"

#define MAX_SAMPLE_ROWS 2000
#define SAMPLE_BYTES (1024 * 1024)

static const Format json_format = {DIALECT_JSON};

typedef struct JsonReader
{
	Reader reader;
	Input *input;
	MemoryContext context;
	int64 open_arrays;
	List *views;
	const char *name;
	bool has_rows;	   /* under the present header */
	bool is_new_array; /* one has begun after those */
	bool has_nul;	   /* the next row: only the first look at it can tell */

	/* While parsing one object: */
	JsonLexContext *lexer;
	int field;
	const char *value_start;
} JsonReader;

/* Rows mostly list their keys in one order, so the search starts after the previous key. */
static int
field_of_key(JsonReader *self, const char *key)
{
	Header *header = &self->reader.header;

	if (strlen(key) >= NAMEDATALEN)
		key = "(long name)";
	for (int step = 1; step <= header->count; step++)
	{
		int field = (self->field + step) % header->count;

		if (strcmp(header->names[field], key) == 0)
			return field;
	}
	if (header->count == MAX_HEADER_COLUMNS)
	{
		/* While sampling, this is most likely no export at all. */
		if (self->reader.view == NULL)
			return 0;
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("file has more than %d different keys", MAX_HEADER_COLUMNS));
	}
	header->names[header->count] = MemoryContextStrdup(self->context, key);
	self->reader.fields[header->count] = NULL;
	return header->count++;
}

static JsonActionResult
begin_field(void *state, char *key, bool is_null)
{
	JsonReader *self = state;
	JsonTokenType token = self->lexer->token_type;

	if (self->lexer->lex_level == 1)
	{
		self->field = field_of_key(self, key);
		self->value_start = token == JSON_TOKEN_OBJECT_START || token == JSON_TOKEN_ARRAY_START
								? self->lexer->token_start
								: NULL;
	}
	return JSON_ACTION_DONE;
}

static JsonActionResult
end_field(void *state, char *key, bool is_null)
{
	JsonReader *self = state;

	if (self->lexer->lex_level == 1 && self->value_start)
		self->reader.fields[self->field] =
			pnstrdup(self->value_start, self->lexer->prev_token_terminator - self->value_start);
	return JSON_ACTION_DONE;
}

static JsonActionResult
take_scalar(void *state, char *token, JsonTokenType type)
{
	JsonReader *self = state;

	if (self->lexer->lex_level == 1 && type != JSON_TOKEN_NULL)
		self->reader.fields[self->field] = token;
	return JSON_ACTION_DONE;
}

/* Sets the reader's fields. With "quietly", bad JSON is reported by the result. */
static bool
parse_object(JsonReader *self, char *data, size_t length, bool quietly)
{
	JsonSemAction actions = {.semstate = self,
							 .object_field_start = begin_field,
							 .object_field_end = end_field,
							 .scalar = take_scalar};
	char *text;

	if (quietly && !pg_verify_mbstr(PG_UTF8, data, length, true))
		return false;
	text = pg_any_to_server(data, length, PG_UTF8);
	memset(self->reader.fields, 0, self->reader.header.count * sizeof(char *));
	self->lexer =
		make_json_lexer(text, text == data ? length : strlen(text), GetDatabaseEncoding(), true);
	if (quietly)
		return pg_parse_json(self->lexer, &actions) == JSON_SUCCESS;
	pg_parse_json_or_ereport(self->lexer, &actions);
	return true;
}

#define BETWEEN_OBJECTS "[], \t\r\n"

static void adopt_keys(JsonReader *self);

/* Each array is one statement's result, as what follows a header is in CSV. */
static void
begin_array(JsonReader *self)
{
	Reader *reader = &self->reader;

	check_required_columns(reader->view, &reader->header);
	adopt_keys(self);
	if (reader->view == NULL)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("array does not have the columns of a known view"));
}

/* The result of a statement such as ALTER SESSION. */
static bool
is_status(const char *object)
{
	const char *key = object + strspn(object, "{ \t\r\n");
	const char *end;

	if (strncmp(key, "\"status\"", 8) != 0)
		return false;
	end = key + strcspn(key, ",}");
	return *end == '}';
}

static ReadResult
next_json(Reader *reader)
{
	JsonReader *self = (JsonReader *) reader;
	Input *input = self->input;

	while (input->size > 0 || input_extend(input))
	{
		char first = input->data[0];
		Record record;

		reader->line = input->line;
		if (first == '{')
		{
			input_find_record(input, json_format, &record);
			if (is_status(input->data))
			{
				input_consume(input, record.consumed, record.lines);
				continue;
			}
			self->has_nul |= record.has_nul;
			if (self->is_new_array)
			{
				self->is_new_array = self->has_rows = false;
				begin_array(self);
				return READ_HEADER;
			}
			self->has_rows = true;
			progress_bytes(input->stored_position);
			parse_object(self, input->data, record.length, false);
			input_consume(input, record.consumed, record.lines);
			reader->had_nul = self->has_nul;
			self->has_nul = false;
			return READ_ROW;
		}
		if (first == '\0' || !strchr(BETWEEN_OBJECTS, first))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("row is not a JSON object"));
		self->is_new_array |= first == '[' && self->has_rows;
		self->open_arrays += (first == '[') - (first == ']');
		input_consume(input, 1, first == '\n');
	}
	if (self->open_arrays > 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("file ends in the middle of a JSON array"), errhint("It is cut short."));
	return READ_END;
}

static void
close_json(Reader *reader)
{
}

bool
looks_like_json(const Input *input)
{
	return input->data[strspn(input->data, BETWEEN_OBJECTS)] == '{';
}

/* The header begins as every key of the first rows of an array, or of the file. */
static void
sample_keys(JsonReader *self)
{
	Input *input = self->input;
	size_t offset = 0;

	for (int rows = 0; rows < MAX_SAMPLE_ROWS;)
	{
		bool has_keys = self->reader.header.count > 0;
		Record record;
		RecordStatus status;
		char *copy;

		CHECK_FOR_INTERRUPTS();
		offset += strspn(input->data + offset, has_keys ? ", \t\r\n" : BETWEEN_OBJECTS);
		if (offset < input->size && input->data[offset] != '{')
			return;
		status = find_record(input->data + offset, input->size - offset, input->at_end, json_format,
							 &record);
		/* An array may begin at the very end of the window. */
		if (status == RECORD_INCOMPLETE &&
			input->size < (has_keys ? SAMPLE_BYTES : MAX_RECORD_BYTES))
		{
			input_extend(input);
			continue;
		}
		if (offset == input->size)
			return;
		/* The keys of a damaged row still tell that the file is an export. */
		if (status != RECORD_FOUND)
			record.length = record.consumed = input->size - offset;
		copy = memcpy(palloc(record.length), input->data + offset, record.length);
		replace_nuls(copy, record.length, DIALECT_JSON);
		if (!is_status(input->data + offset))
			parse_object(self, copy, record.length, true);
		offset += record.consumed;
		rows++;
	}
}

static void
adopt_keys(JsonReader *self)
{
	self->reader.view = NULL;
	self->reader.header.count = 0;
	sample_keys(self);
	self->reader.view = recognize_view(self->views, &self->reader.header, self->name);
}

Reader *
open_json(Input *input, List *views, const char *name)
{
	JsonReader *self = palloc(sizeof(JsonReader));

	*self = (JsonReader){.reader = {.header.names = palloc(MAX_HEADER_COLUMNS * sizeof(char *)),
									.header_grows = true,
									.fields = palloc(MAX_HEADER_COLUMNS * sizeof(char *)),
									.next = next_json,
									.close = close_json},
						 .input = input,
						 .views = views,
						 .name = name,
						 .context = CurrentMemoryContext};
	adopt_keys(self);
	return self->reader.view ? &self->reader : NULL;
}
