/*
 * delimited_reader.c
 *		CSV and TSV exports, split into fields by the server's COPY parser.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_namespace.h"
#include "commands/copy.h"
#include "commands/copyfrom_internal.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/memutils.h"

#include "load/reader.h"

#define MAX_LINES_ABOVE_HEADER 100
#define MAX_HEADER_BYTES (64 * 1024)

typedef struct DelimitedReader
{
	Reader reader;
	Input *input;
	const Input *progress; /* the file, also while a slice of it is read */
	Format format;
	List *views;
	const char *name;
	MemoryContext context;
	Relation template;
	CopyFromState parser;
} DelimitedReader;

/* The record that COPY is to read. Its callback takes no argument; this is set before each use. */
static struct
{
	const char *data;
	size_t length;
	bool needs_line_end;
} pending;

static int
supply_record(void *buffer, int at_least, int at_most)
{
	int count = Min(pending.length, (size_t) at_most);

	memcpy(buffer, pending.data, count);
	pending.data += count;
	pending.length -= count;
	if (count < at_most && pending.needs_line_end)
	{
		((char *) buffer)[count++] = '\n';
		pending.needs_line_end = false;
	}
	return count;
}

/* COPY would take a bare carriage return for a line end. */
static void
escape_pending_returns(void)
{
	char *copy = palloc(2 * pending.length);
	size_t length = 0;

	for (size_t i = 0; i < pending.length; i++)
	{
		if (pending.data[i] == '\\')
			copy[length++] = pending.data[i++];
		else if (pending.data[i] == '\r')
			copy[length++] = '\\';
		copy[length++] = pending.data[i];
	}
	pending.data = copy;
	pending.length = length;
}

/* Takes a line as a header, if it is one. Labels ignore quotes, so it needs no unescaping. */
static bool
adopt_header(DelimitedReader *self, const char *line, size_t length, char delimiter,
			 bool heeds_quotes)
{
	Header header = {.names = palloc(MAX_HEADER_COLUMNS * sizeof(char *))};
	const View *view;
	char *name = palloc(length + 2);
	char *end = name;
	bool quoted = false;

	for (size_t i = 0; i <= length; i++)
	{
		if (i == length || (line[i] == delimiter && !quoted))
		{
			if (header.count == MAX_HEADER_COLUMNS)
				return false;
			*end++ = '\0';
			header.names[header.count++] = name;
			name = end;
		}
		else if (line[i] == '"')
			quoted ^= heeds_quotes;
		else if (line[i] != '\0')
			*end++ = line[i];
	}
	view = recognize_view(self->views, &header, self->name);
	if (view == NULL)
		return false;
	if (memchr(line, '\0', length))
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("export of %s is not in UTF-8", view->name),
				errhint("It looks like UTF-16. Save it as UTF-8."));

	self->reader.view = view;
	self->reader.header.count = header.count;
	for (int i = 0; i < header.count; i++)
		self->reader.header.names[i] = MemoryContextStrdup(self->context, header.names[i]);
	return true;
}

static bool
is_blank(const char *data, size_t length, char delimiter)
{
	const char padding[] = {delimiter, ' ', '\t', '"', '\0'};

	return strspn(data, padding) >= length;
}

/* What SnowSQL prints around its results, and the result of a statement such as ALTER SESSION. */
static bool
is_client_message(const char *data, size_t length)
{
	static const char *const messages[] = {"Row(s) produced", "Goodbye!", "* SnowSQL *",
										   "Type SQL statements",
										   "Statement executed successfully"};

	for (size_t i = 0; i < lengthof(messages); i++)
		if (memmem(data, length, messages[i], strlen(messages[i])))
			return true;
	return strcmp(label_of(pnstrdup(data, length)), "status") == 0;
}

/* Every row has a time or a number, and no header has. Slices need this without splitting. */
static bool
has_number(const char *data, size_t length, char delimiter)
{
	for (const char *at = data; at; at = memchr(at, delimiter, data + length - at))
	{
		at += *at == delimiter;
		if (isdigit((unsigned char) at[*at == '"']))
			return true;
	}
	return false;
}

static void
report_field_count(const Reader *reader, int count)
{
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		errmsg("header has %d fields, but this row has %d", reader->header.count, count),
		count < reader->header.count
			? errhint(
				  "The file is cut short, or a line break in a field is not enclosed in quotes.")
			: errhint("Export with fields enclosed in quotes."));
}

static int
split_record(DelimitedReader *self, const char *data, const Record *record)
{
	int count;

	/* COPY would stop at the first, and make room for every field of the second. */
	if (record->length == 2 && memcmp(data, "\\.", 2) == 0)
		report_field_count(&self->reader, 1);
	if (record->length > MAX_HEADER_BYTES &&
		(count = count_fields(data, record->length, self->format)) > MAX_HEADER_COLUMNS)
		report_field_count(&self->reader, count);

	pending.data = data;
	pending.length = record->length;
	pending.needs_line_end = true;
	if (record->has_return)
		escape_pending_returns();
	/* COPY reports this as its progress, once it has added the record. */
	self->parser->bytes_processed = self->progress->stored_position - (pending.length + 1);
	if (!NextCopyFromRawFields(self->parser, &self->reader.fields, &count) ||
		pending.needs_line_end)
		elog(ERROR, "COPY did not read exactly one row");
	return count;
}

static ReadResult
next_delimited(Reader *reader)
{
	DelimitedReader *self = (DelimitedReader *) reader;
	Input *input = self->input;

	while (input->size > 0 || input_extend(input))
	{
		Record record;
		const char *data;
		int count;

		reader->line = input->line;
		input_find_record(input, self->format, &record);
		data = input->data;
		input_consume(input, record.consumed, record.lines);
		if (is_blank(data, record.length, reader->delimiter))
			continue;

		count = split_record(self, data, &record);
		if (count == 1 && is_client_message(data, record.length))
			continue;
		if (!has_number(data, record.length, reader->delimiter) &&
			record.length <= MAX_HEADER_BYTES &&
			adopt_header(self, data, record.length, reader->delimiter, true))
			return READ_HEADER;

		if (count != reader->header.count)
			report_field_count(reader, count);
		reader->had_nul = record.has_nul;
		return READ_ROW;
	}
	return READ_END;
}

static void
close_delimited(Reader *reader)
{
	DelimitedReader *self = (DelimitedReader *) reader;

	EndCopyFrom(self->parser);
	table_close(self->template, NoLock);
}

static DefElem *
option(char *name, char *value)
{
	return makeDefElem(name, (Node *) makeString(value), -1);
}

static void
start_parser(DelimitedReader *self)
{
	List *options = list_make3(
		option("format", self->format.dialect == DIALECT_QUOTED ? "csv" : "text"),
		option("delimiter", psprintf("%c", self->format.delimiter)), option("encoding", "UTF8"));

	/* COPY wants some table, though it is only asked for raw fields. */
	self->template = table_open(NamespaceRelationId, AccessShareLock);
	self->parser =
		BeginCopyFrom(NULL, self->template, NULL, NULL, false, supply_record, NIL, options);
}

Reader *
open_delimited(Input *input, List *views, const char *name)
{
	DelimitedReader *self = palloc(sizeof(DelimitedReader));

	*self =
		(DelimitedReader){.reader = {.header.names = palloc(MAX_HEADER_COLUMNS * sizeof(char *)),
									 .next = next_delimited,
									 .close = close_delimited},
						  .input = input,
						  .progress = input,
						  .views = views,
						  .name = name,
						  .context = CurrentMemoryContext};

	while (input->size > 0 && input->line <= MAX_LINES_ABOVE_HEADER)
	{
		const char *line = input->data;
		size_t length = 0;
		char delimiter;

		CHECK_FOR_INTERRUPTS();
		while (length < input->size && line[length] != '\n' && line[length] != '\r')
			length++;
		delimiter = guess_delimiter(line, length);
		self->reader.line = input->line;
		input_consume(input,
					  Min(input->size, length + 1 + (strncmp(line + length, "\r\n", 2) == 0)), 1);
		/* An export whose quotes are damaged is to be refused at its rows, not skipped. */
		if (length <= MAX_HEADER_BYTES && (adopt_header(self, line, length, delimiter, true) ||
										   adopt_header(self, line, length, delimiter, false)))
		{
			self->reader.delimiter = self->format.delimiter = delimiter;
			self->format.dialect = memchr(line, '"', length)
									   ? DIALECT_QUOTED
									   : guess_dialect(input->data, input->size, input->at_end,
													   delimiter, self->reader.header.count);
			start_parser(self);
			return &self->reader;
		}
	}
	return NULL;
}

bool
take_slice(Reader *reader, Slice *slice)
{
	DelimitedReader *self = (DelimitedReader *) reader;
	Input *input = self->input;
	size_t length = 0;
	int lines = 0;

	if (input->size < SLICE_BYTES)
		input_extend(input);
	for (int rows = 0; rows < SLICE_ROWS && length < input->size; rows++)
	{
		const char *data = input->data + length;
		Record record;

		if (find_record(data, input->size - length, input->at_end, self->format, &record) !=
				RECORD_FOUND ||
			record.has_nul || length + record.consumed >= SLICE_BYTES ||
			!(has_number(data, record.length, reader->delimiter) ||
			  is_blank(data, record.length, reader->delimiter)))
			break;
		slice->records[rows] = record;
		length += record.consumed;
		lines += record.lines;
	}
	slice->length = length;
	slice->line = input->line;
	memcpy(slice->text, input->data, length);
	slice->text[length] = '\0';
	input_consume(input, length, lines);
	return length > 0;
}

Format
format_of(const Reader *reader)
{
	return ((const DelimitedReader *) reader)->format;
}

Reader *
open_slices(const View *view, const Header *header, Format format, const Reader *file)
{
	DelimitedReader *self = palloc0(sizeof(DelimitedReader));

	self->reader = (Reader){.view = view,
							.header = {header->count, palloc(header->count * sizeof(char *))},
							.delimiter = format.delimiter,
							.next = next_delimited};
	memcpy(self->reader.header.names, header->names, header->count * sizeof(char *));
	self->progress = self->input = palloc0(sizeof(Input));
	self->format = format;
	if (file == NULL)
		start_parser(self);
	else
	{
		self->parser = ((const DelimitedReader *) file)->parser;
		self->progress = ((const DelimitedReader *) file)->input;
	}
	return &self->reader;
}

void
begin_slice(Reader *slices, Slice *slice)
{
	*((DelimitedReader *) slices)->input = (Input){.data = slice->text,
												   .size = slice->length,
												   .at_end = true,
												   .line = slice->line,
												   .found = slice->records};
}
