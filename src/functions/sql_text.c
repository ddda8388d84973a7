/*
 * sql_text.c
 *		Cutting the SQL that users type into pieces that can be embedded.
 */
#include "postgres.h"

#include "common/keywords.h"
#include "lib/stringinfo.h"
#include "parser/scanner.h"

#include "functions/sql_text.h"

typedef struct Token
{
	int code;  /* for punctuation, the character itself */
	int start; /* byte offsets */
	int end;
	int depth;			 /* brackets open around it; a bracket is outside itself */
	const char *keyword; /* in lower case; empty for any other token */
} Token;

static Token *
token_at(const List *tokens, int index)
{
	return list_nth(tokens, index);
}

static List *
scan_tokens(const char *text)
{
	core_yy_extra_type extra;
	core_yyscan_t scanner = scanner_init(text, &extra, &ScanKeywords, ScanKeywordTokens);
	core_YYSTYPE value;
	YYLTYPE start;
	List *tokens = NIL;
	int depth = 0;
	int code;

	/* The parser will warn when it reads the same text. */
	extra.escape_string_warning = false;
	while ((code = core_yylex(&value, &start, scanner)) != 0)
	{
		Token *token = palloc(sizeof(Token));
		const char *spelling = extra.scanbuf + start; /* the scanner ends it with a zero byte */

		if ((code == ')' || code == ']') && --depth < 0)
			break;
		*token = (Token){code, start, start + (int) strlen(spelling), depth,
						 ScanKeywordLookup(spelling, &ScanKeywords) >= 0 ? value.keyword : ""};
		if (code == '(' || code == '[')
			depth++;
		if (code != ';' || tokens != NIL)
			tokens = lappend(tokens, token);
	}
	scanner_finish(scanner);
	if (depth != 0)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR), errmsg("parentheses are not balanced")));

	while (tokens != NIL && ((Token *) llast(tokens))->code == ';')
		tokens = list_delete_last(tokens);
	if (tokens == NIL)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR), errmsg("must not be empty")));
	return tokens;
}

/* At least one token, and no semicolon at either end. */
static List *
tokens_of(Argument argument, const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	List *volatile tokens = NIL;

	PG_TRY();
	{
		tokens = scan_tokens(text);
	}
	PG_CATCH();
	{
		rethrow_for_argument(argument, context);
	}
	PG_END_TRY();
	return tokens;
}

static char *
text_between(const char *text, const List *tokens, int first, int last)
{
	int start = token_at(tokens, first)->start;

	return pnstrdup(text + start, token_at(tokens, last)->end - start);
}

char *
sql_text_trim(Argument argument)
{
	List *tokens = tokens_of(argument, argument.value);

	return text_between(argument.value, tokens, 0, list_length(tokens) - 1);
}

bool
sql_text_is_name(Argument argument)
{
	List *tokens = tokens_of(argument, argument.value);

	for (int i = 1; i < list_length(tokens); i += 2)
		if (token_at(tokens, i)->code != '.')
			return false;
	return true;
}

/* Is everything inside one pair of parentheses that a subquery does not need? */
static bool
is_parenthesized(const List *tokens)
{
	if (token_at(tokens, 0)->code != '(')
		return false;
	for (int i = 1; i < list_length(tokens) - 1; i++)
	{
		const Token *token = token_at(tokens, i);

		if (token->depth == 0 || (token->depth == 1 && strcmp(token->keyword, "select") == 0))
			return false;
	}
	return true;
}

static List *
split_at(Argument argument, const char *text, int separator)
{
	List *tokens = tokens_of(argument, text);
	int depth = is_parenthesized(tokens) ? 1 : 0;
	int end = list_length(tokens) - depth;
	int first = depth;
	int open_cases = 0;
	List *pieces = NIL;

	for (int i = first; i <= end; i++)
	{
		if (i < end)
		{
			const Token *token = token_at(tokens, i);

			open_cases +=
				(strcmp(token->keyword, "case") == 0) - (strcmp(token->keyword, "end") == 0);
			if (token->code != separator || token->depth != depth || open_cases > 0)
				continue;
		}
		if (i == first)
			ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
							errmsg_argument(argument, "a column or expression is missing")));
		pieces = lappend(pieces, text_between(text, tokens, first, i - 1));
		first = i + 1;
	}
	return pieces;
}

List *
sql_text_split(Argument argument, const char *text, char separator)
{
	return split_at(argument, text, separator);
}

List *
sql_text_conjuncts(Argument argument, const char *text)
{
	return split_at(argument, text, ScanKeywordTokens[ScanKeywordLookup("and", &ScanKeywords)]);
}

char *
sql_text_join(const List *pieces, const char *separator)
{
	StringInfoData joined;
	ListCell *cell;

	initStringInfo(&joined);
	foreach(cell, pieces)
		appendStringInfo(&joined, "%s%s", foreach_current_index(cell) == 0 ? "" : separator,
						 (const char *) lfirst(cell));
	return joined.data;
}
