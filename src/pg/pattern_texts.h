/*
 * pattern_texts.h
 *		Reads the text of many patterns, in any order.
 */
#ifndef SNOWCOST_PATTERN_TEXTS_H
#define SNOWCOST_PATTERN_TEXTS_H

#include "storage/itemptr.h"

typedef struct PatternTexts PatternTexts;

/* Checks the caller's privileges, and reads under the active snapshot. */
extern PatternTexts *pattern_texts_open(void);
extern void pattern_texts_close(PatternTexts *texts);

/* Where a pattern probably is. Quickest when the fingerprints ascend. */
extern ItemPointerData locate_pattern(PatternTexts *texts, int64 fingerprint);

/* How many patterns to copy at a time. */
extern size_t pattern_batch_size(void);

/*
 * Copies the patterns at these places, which is quicker than reading each. One that was not
 * copied is NULL. They last until the next call, and only read_pattern may be given them.
 */
extern const struct varlena **copy_patterns(PatternTexts *texts, const ItemPointerData *places,
											size_t count);

/* As snowcost_internal.pattern_text gives it. */
extern Datum read_pattern(PatternTexts *texts, int64 fingerprint, const struct varlena *copy);

#endif
