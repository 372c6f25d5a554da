/*
 * round_float.h
 *		round(value::numeric, digits), without the cast's detour through text.
 */
#ifndef SNOWCOST_ROUND_FLOAT_H
#define SNOWCOST_ROUND_FLOAT_H

extern Datum rounded_numeric(double value, int digits);

#endif
