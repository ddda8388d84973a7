/*
 * in_list.c
 *		"x op ANY (array)" and "x op ALL (array)", where the array is a scalar.
 *
 * IN and NOT IN search a sorted set if equality is a matter of bits.  Anything
 * else applies the operator to one element after another, as a chain of ORs
 * or ANDs would.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "batch/expr/needles.h"
#include "batch/expr/text.h"

typedef struct Member
{
	uint64 word; /* the value, or a hash of its bytes */
	Sketch sketch;
	const char *data;
	bool has_twin; /* the member before it has the same word */
} Member;

typedef struct InList
{
	bool is_any;
	Term *test;		   /* the operator, between the tested value and "element" */
	Term *element;	   /* a constant that takes each element's value in turn */
	EqualityForm form; /* EQUALITY_OTHER unless there is a set */

	/* Of the latest array */
	MemoryContext context;
	Datum array;
	int nelements;
	Datum *elements;
	bool *nulls;
	int nmembers; /* the elements that are not NULL */
	Member *members;
	Needles needles; /* the same, if they are a few short strings */
} InList;

static pg_attribute_always_inline Member
member_of(Bytes bytes)
{
	Member member = {.sketch = bytes_sketch(bytes), .data = bytes.data};

	member.word = is_long(bytes.size)
					  ? hash_bytes((const unsigned char *) bytes.data, (int) bytes.size)
					  : sketch_hash(member.sketch);
	return member;
}

static int
compare_members(const void *a, const void *b)
{
	uint64 left = ((const Member *) a)->word;
	uint64 right = ((const Member *) b)->word;

	return (left > right) - (left < right);
}

static void
build_set(InList *list)
{
	list->nmembers = 0;
	list->needles =
		(Needles){.is_unusable = list->form != EQUALITY_BYTES && list->form != EQUALITY_PADDED,
				  .are_padded = list->form == EQUALITY_PADDED};
	list->members = palloc_extended(sizeof(Member) * list->nelements, MCXT_ALLOC_HUGE);
	for (int i = 0; i < list->nelements; i++)
	{
		Member member = {0};
		Bytes bytes;

		if (list->nulls[i])
			continue;
		if (list->form == EQUALITY_WORD)
			member.word = datum_sign_extend(list->elements[i], list->element->type.length);
		else if (bytes_read(list->elements[i], list->form, &bytes))
		{
			member = member_of(bytes);
			needles_add(&list->needles, bytes);
		}
		else
			elog(ERROR, "toasted array element");
		list->members[list->nmembers++] = member;
	}
	qsort(list->members, list->nmembers, sizeof(Member), compare_members);
	for (int i = 1; i < list->nmembers; i++)
		list->members[i].has_twin = list->members[i].word == list->members[i - 1].word;
}

/* Take the array apart, unless it is the same as last time. */
static void
load_array(InList *list, const Term *source)
{
	Datum datum = term_value(source, 0);
	MemoryContext outer;
	ArrayType *array;
	int16 length;
	bool byval;
	char align;

	if (list->array != 0 &&
		(term_is_constant(source) || datumIsEqual(list->array, datum, false, -1)))
		return;
	MemoryContextReset(list->context);
	outer = MemoryContextSwitchTo(list->context);
	list->array = term_is_constant(source) ? datum : datumCopy(datum, false, -1);
	array = DatumGetArrayTypeP(list->array);
	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &byval, &align);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, byval, align, &list->elements,
					  &list->nulls, &list->nelements);
	if (list->form != EQUALITY_OTHER)
		build_set(list);
	MemoryContextSwitchTo(outer);
}

/* The last member whose word is at most this one, or else the first; found without branches. */
static pg_attribute_always_inline const Member *
search(const Member *members, int nmembers, uint64 word)
{
	while (nmembers > 1)
	{
		int half = nmembers / 2;

		members += members[half].word <= word ? half : 0;
		nmembers -= half;
	}
	return members;
}

static pg_attribute_always_inline bool
contains_bytes(const InList *list, Bytes bytes)
{
	Member wanted = member_of(bytes);
	const Member *member = search(list->members, list->nmembers, wanted.word);
	bool found = sketched_equal(member->sketch, member->data, wanted.sketch, wanted.data);

	/* Members seldom share a hash, so this is nearly always over at once. */
	while (unlikely(member->has_twin) && !found)
	{
		member--;
		found = sketched_equal(member->sketch, member->data, wanted.sketch, wanted.data);
	}
	return found;
}

static pg_noinline bool
contains_toasted(Term *term, int row, Datum value)
{
	const InList *list = term->state;
	MemoryContext outer = term_enter_row(term);
	Bytes bytes;
	bool found = bytes_read(PointerGetDatum(PG_DETOAST_DATUM_PACKED(value)), list->form, &bytes) &&
				 contains_bytes(list, bytes);

	return term_leave_row(term, outer, row, found, false);
}

static pg_attribute_always_inline int
select_by_form(Term *term, EqualityForm form, bool wanted, const RowIndex *rows, int nrows,
			   RowIndex *passed)
{
	const InList list = *(InList *) term->state;
	const Datum *values = term->args[0]->result.values;
	int npassed = 0;

	for (int i = 0; i < nrows; i++)
	{
		int row = rows[i];
		Bytes bytes;
		bool found;

		if (form == EQUALITY_WORD)
			found = search(list.members, list.nmembers, values[row])->word == values[row];
		else if (likely(bytes_read(values[row], form, &bytes)))
			found = contains_bytes(&list, bytes);
		else
			found = contains_toasted(term, row, values[row]);
		passed[npassed] = row;
		npassed += found == wanted;
	}
	return npassed;
}

/* Select the rows whose value is in the set, or is not; NULL values are neither. */
static int
select_members(Term *term, bool wanted, const RowIndex *rows, int nrows, RowIndex *passed)
{
	const InList *list = term->state;
	int npassed;

	nrows = term_skip_nulls(term->args[0], &rows, nrows, passed);
	npassed =
		needles_select(&list->needles, term->args[0]->result.values, wanted, rows, nrows, passed);
	if (npassed >= 0)
		return npassed;
	if (list->form == EQUALITY_WORD)
		return select_by_form(term, EQUALITY_WORD, wanted, rows, nrows, passed);
	if (list->form == EQUALITY_BYTES)
		return select_by_form(term, EQUALITY_BYTES, wanted, rows, nrows, passed);
	return select_by_form(term, list->form, wanted, rows, nrows, passed);
}

static void
flag_nulls(Term *term, const RowIndex *rows, int nrows)
{
	for (int i = 0; i < nrows; i++)
		term_result_nulls(term)[rows[i]] = true;
}

static void
evaluate_by_set(Term *term, const RowIndex *rows, int nrows)
{
	const InList *list = term->state;
	RowIndex some[BATCH_ROWS];
	int nfound = select_members(term, true, rows, nrows, some);

	term_fill(term, list->is_any, some, nfound);
	if (list->nmembers < list->nelements)
		flag_nulls(term, some, rows_except(rows, nrows, some, nfound, some));
	else
		term->result.nulls = term->args[0]->result.nulls;
}

static void
evaluate_by_elements(Term *term, const RowIndex *rows, int nrows)
{
	const InList *list = term->state;
	RowIndex undecided[BATCH_ROWS];

	for (int i = 0; i < list->nelements && nrows > 0; i++)
	{
		CHECK_FOR_INTERRUPTS();
		constant_set(list->element, list->elements[i], list->nulls[i]);
		if (!term_evaluate(list->test, rows, nrows))
			return;
		nrows = logic_absorb(term, list->test, list->is_any, rows, nrows, undecided);
		rows = undecided;
	}
}

static void
evaluate_in_list(Term *term, const RowIndex *rows, int nrows)
{
	InList *list = term->state;

	if (!term_evaluate_args(term, rows, nrows))
		return;
	term_begin_result(term);
	term_fill(term, !list->is_any, rows, nrows);
	if (term_is_null(term->args[1], 0))
	{
		flag_nulls(term, rows, nrows);
		return;
	}
	load_array(list, term->args[1]);
	if (list->nmembers > 0)
		evaluate_by_set(term, rows, nrows);
	else
		evaluate_by_elements(term, rows, nrows);
}

static int
select_by_set(Term *term, const RowIndex *rows, int nrows, RowIndex *passed)
{
	InList *list = term->state;

	if (!term_evaluate_args(term, rows, nrows) || term_is_null(term->args[1], 0))
		return 0;
	load_array(list, term->args[1]);
	if (list->nelements == 0 && !list->is_any)
		return rows_except(rows, nrows, NULL, 0, passed);

	/* NOT IN is never true of a list that holds a NULL. */
	if (list->nmembers == 0 || (!list->is_any && list->nmembers < list->nelements))
		return 0;
	return select_members(term, list->is_any, rows, nrows, passed);
}

Term *
in_list_term(Scope scope, ScalarArrayOpExpr *expr)
{
	List *args = term_compile_list(scope, expr->args);
	Term *term = term_create(scope.owner, BOOLOID, args, evaluate_in_list);
	InList *list = palloc0(sizeof(InList));

	if (!term_is_scalar(term->args[1]))
		return NULL;
	set_sa_opfuncid(expr);
	list->is_any = expr->useOr;
	list->element =
		constant_term(scope.owner, get_base_element_type(exprType(lsecond(expr->args))), 0, true);
	list->test = call_term(scope.owner, (Expr *) expr, expr->opfuncid, expr->inputcollid, BOOLOID,
						   list_make2(alias_term(term->args[0]), list->element));
	if (kernel_suits_set(list->test->kernel, list->is_any))
	{
		list->form = list->test->kernel->equality;
		term->select = select_by_set;
	}
	else if (OidIsValid(expr->hashfuncid))
		return NULL; /* a long list, which PostgreSQL will hash */

	list->context =
		AllocSetContextCreate(CurrentMemoryContext, "skewjoin IN list", ALLOCSET_SMALL_SIZES);
	term->state = list;
	return term;
}
