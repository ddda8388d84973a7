/*
 * sql_text.h
 *		Cutting the SQL that users type into pieces that can be embedded.
 *
 * PostgreSQL's own scanner finds the tokens, so strings, quoted names and
 * comments mean what they mean to the server.  No piece starts or ends with a
 * comment, a space or a semicolon.
 */
#ifndef SKEWJOIN_SQL_TEXT_H
#define SKEWJOIN_SQL_TEXT_H

#include "nodes/pg_list.h"

#include "functions/args.h"

/* The argument without what surrounds it; an error if nothing is left. */
extern char *sql_text_trim(Argument argument);

/* Is it a name, perhaps qualified, rather than a statement? */
extern bool sql_text_is_name(Argument argument);

/*
 * Cut "text", all or part of the argument, at each separator (',' or '=') that
 * is outside brackets and CASE.  Parentheses around the whole are dropped.  Each piece
 * has balanced brackets and is not empty.
 */
extern List *sql_text_split(Argument argument, const char *text, char separator);

/* The same, at each AND. */
extern List *sql_text_conjuncts(Argument argument, const char *text);

/* Join C strings with a separator. */
extern char *sql_text_join(const List *pieces, const char *separator);

#endif /* SKEWJOIN_SQL_TEXT_H */
