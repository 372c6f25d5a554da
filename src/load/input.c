/*
 * input.c
 *		The bytes of a file or large object, decompressed.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "libpq/libpq-fs.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/large_object.h"
#include "utils/snapmgr.h"

#include "load/input.h"
#include "load/values.h"

#define WINDOW_BYTES (1024 * 1024)
#define CHUNK_BYTES (128 * 1024)

/* Exports shrink 5 to 50 times; deflate's own limit is about 1,030. */
#define MAX_EXPANSION 500
#define EXPANSION_ALLOWANCE (64 * 1024 * 1024)

typedef struct Source
{
	Input input;
	char *window;
	size_t capacity;

	int file;
	LargeObjectDesc *large_object;

	bool is_gzip;
	bool in_member; /* a gzip file is one or more members */
	z_stream stream;
	char *chunk;

	int64 bytes_out;
} Source;

static size_t
read_stored(Source *source, char *into, size_t size)
{
	ssize_t count = source->large_object ? inv_read(source->large_object, into, size)
										 : read(source->file, into, size);

	if (count < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read the file: %m"));
	source->input.stored_position += count;
	return count;
}

static size_t
read_gzip(Source *source, char *into, size_t size)
{
	z_stream *stream = &source->stream;

	stream->next_out = (Bytef *) into;
	stream->avail_out = size;
	while (stream->avail_out == size)
	{
		int status;

		CHECK_FOR_INTERRUPTS();
		if (stream->avail_in == 0)
		{
			stream->next_in = (Bytef *) source->chunk;
			stream->avail_in = read_stored(source, source->chunk, CHUNK_BYTES);

			if (stream->avail_in == 0 && !source->in_member)
				break;
		}
		status = inflate(stream, Z_NO_FLUSH);
		source->in_member = status != Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status != Z_OK)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					status == Z_BUF_ERROR ? errmsg("gzip file is cut short")
										  : errmsg("gzip file is damaged: %s",
												   stream->msg ? stream->msg : zError(status)),
					errhint("Download or copy it again."));
	}

	source->bytes_out += size - stream->avail_out;
	if (source->bytes_out >
		EXPANSION_ALLOWANCE + MAX_EXPANSION * (source->input.stored_position - stream->avail_in))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("gzip file expands to more than %d times its size", MAX_EXPANSION),
				errhint("If it really is an export, decompress it first."));
	return size - stream->avail_out;
}

/* zlib's memory goes with the memory context, also after an error. */
static void *
allocate(void *context, unsigned items, unsigned size)
{
	return MemoryContextAlloc(context, (Size) items * size);
}

static void
release(void *context, void *pointer)
{
	pfree(pointer);
}

static int64
seek(Source *source, int whence)
{
	int64 offset = source->large_object ? inv_seek(source->large_object, 0, whence)
										: lseek(source->file, 0, whence);

	if (offset < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not seek in the file: %m"));
	return offset;
}

Input *
input_open(const char *path, Oid large_object)
{
	Source *source = palloc0(sizeof(Source));
	Input *input = &source->input;
	char magic[2];

	if (path == NULL)
		source->large_object = inv_open(large_object, INV_READ, CurrentMemoryContext);
	else if ((source->file = OpenTransientFile(path, O_RDONLY | PG_BINARY)) < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\": %m", printable(path)));

	source->is_gzip = read_stored(source, magic, 2) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0;
	if (source->is_gzip)
	{
		source->stream =
			(z_stream){.zalloc = allocate, .zfree = release, .opaque = CurrentMemoryContext};
		if (inflateInit2(&source->stream, MAX_WBITS + 16) != Z_OK)
			elog(ERROR, "could not start zlib");
		source->chunk = palloc(CHUNK_BYTES);
	}
	input->stored_size = seek(source, SEEK_END);
	input->stored_position = seek(source, SEEK_SET);

	source->capacity = WINDOW_BYTES;
	input->data = source->window = palloc(source->capacity + 1);
	input->line = 1;
	input_extend(input);
	if (strncmp(input->data, "\xef\xbb\xbf", 3) == 0)
		input_consume(input, 3, 0);
	return input;
}

void
input_close(Input *input)
{
	Source *source = (Source *) input;

	if (source->large_object)
		inv_close(source->large_object);
	else
		CloseTransientFile(source->file);
}

/* Adds data to the window, which may move. False at the end of the input. */
bool
input_extend(Input *input)
{
	Source *source = (Source *) input;
	size_t before = input->size;

	CHECK_FOR_INTERRUPTS();
	if (input->at_end)
		return false;
	if (input->size >= MAX_RECORD_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is longer than %d MB", MAX_RECORD_BYTES / (1024 * 1024)),
				errhint("Look for a quote that is never closed."));

	memmove(source->window, input->data, input->size);
	if (input->size == source->capacity)
	{
		source->capacity *= 2;
		source->window = repalloc(source->window, source->capacity + 1);
	}
	input->data = source->window;
	while (input->size < source->capacity && !input->at_end)
	{
		size_t count = (source->is_gzip ? read_gzip : read_stored)(
			source, input->data + input->size, source->capacity - input->size);

		input->size += count;
		input->at_end = count == 0;
	}
	input->data[input->size] = '\0';
	return input->size > before;
}

void
input_consume(Input *input, size_t bytes, int lines)
{
	input->data += bytes;
	input->size -= bytes;
	input->line += lines;
}

/* Makes the window begin with a whole, well-formed record that has no NUL. */
void
input_find_record(Input *input, Format format, Record *record)
{
	RecordStatus status;

	if (input->found)
	{
		*record = *input->found++;
		return;
	}
	while ((status = find_record(input->data, input->size, input->at_end, format, record)) ==
		   RECORD_INCOMPLETE)
		input_extend(input);

	if (status == RECORD_CUT_SHORT)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("file ends in the middle of a row"),
				errhint("It is cut short, or a quote is never closed."));
	if (status != RECORD_FOUND)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				status == RECORD_ESCAPED_QUOTE ? errmsg("quotes inside fields are written as \\\"")
				: status == RECORD_STRAY_QUOTE ? errmsg("quote in the middle of a field")
											   : errmsg("backslash that escapes nothing"),
				errhint("Export with fields enclosed in quotes, and quotes inside them doubled."));
	if (record->has_nul)
		replace_nuls(input->data, record->length, format.dialect);
}
