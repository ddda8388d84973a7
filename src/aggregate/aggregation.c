/*
 * aggregation.c
 *		A complete GROUP BY, from input batches to batches of keys and results.
 *
 * Each DISTINCT argument has a grouping of its own, by the keys and that
 * argument, so the values of a hot group spread over all participants.  Its
 * groups are then fed, as rows, to the main grouping.
 *
 * A barrier ends each phase before the last, so every wait comes before any
 * participant has emitted a row.  A latecomer joins whichever phase it finds.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "storage/barrier.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "aggregate/aggregation.h"
#include "aggregate/recall.h"
#include "aggregate/results.h"

/* Groupings are numbered as the sources of the main one's accumulators are. */
#define MAIN_GROUPING INPUT_SOURCE

typedef enum Phase
{
	PHASE_INPUT,
	PHASE_DISTINCT /* if there is any */
} Phase;

struct AggregationPlan
{
	AggregationSpec spec;
	List *groupings;
	int first_reader; /* the groupings from this one on read the input */
	List *results;
	List *splits;	 /* of those groupings, if they can be pre-aggregated */
	bool can_recall; /* otherwise, are the first one's keys from a join's build side? */
};

typedef struct AggregationShared
{
	Barrier barrier;
	pg_atomic_uint64 meetings[FLEXIBLE_ARRAY_MEMBER];
} AggregationShared;

struct Aggregation
{
	const AggregationPlan *plan;
	AggregationShared *shared;
	int ngroupers;
	Grouper **groupers; /* NULL once released */
	JoinReducer *reducer;
	Recall *recall;
	Vector *keys;

	bool is_emitting;
	Batch *output;
	VectorBuffer *result_buffers;
	MemoryContext result_context;
};

List *
aggregate_row_exprs(const AggregationSpec *spec)
{
	List *exprs = list_copy(spec->keys);
	ListCell *cell;

	foreach(cell, spec->results)
	{
		Aggref *aggref = lfirst(cell);

		if (!IsA(aggref, Aggref))
		{
			exprs = lappend(exprs, aggref);
			continue;
		}
		exprs = list_concat_unique(exprs, get_tlist_exprs(aggref->args, true));
		if (aggref->aggfilter != NULL)
			exprs = list_append_unique(exprs, aggref->aggfilter);
	}
	return exprs;
}

static Grouping *
add_grouping(AggregationPlan *plan, PlanState *parent)
{
	Grouping *grouping = grouping_create();
	ListCell *key;
	ListCell *equality;

	forboth(key, plan->spec.keys, equality, plan->spec.operators)
		grouping_add_key(grouping, lfirst(key), lfirst_oid(equality), parent);
	plan->groupings = lappend(plan->groupings, grouping);
	return grouping;
}

/* CASE WHEN filter THEN argument END */
static Expr *
filtered_argument(const Aggref *aggref)
{
	Expr *argument = linitial_node(TargetEntry, aggref->args)->expr;
	CaseWhen *branch;
	CaseExpr *choice;

	if (aggref->aggfilter == NULL)
		return argument;
	branch = makeNode(CaseWhen);
	branch->expr = aggref->aggfilter;
	branch->result = argument;
	choice = makeNode(CaseExpr);
	choice->casetype = exprType((Node *) argument);
	choice->casecollid = exprCollation((Node *) argument);
	choice->args = list_make1(branch);
	choice->defresult = (Expr *) makeNullConst(choice->casetype, -1, choice->casecollid);
	return (Expr *) choice;
}

static int
find_distinct_grouping(AggregationPlan *plan, Expr *argument, Oid equality, PlanState *parent)
{
	for (int i = MAIN_GROUPING + 1; i < list_length(plan->groupings); i++)
	{
		const Grouping *grouping = list_nth(plan->groupings, i);

		if (equal(llast(grouping->keys), argument))
			return i;
	}
	grouping_add_key(add_grouping(plan, parent), argument, equality, parent);
	return list_length(plan->groupings) - 1;
}

static AggregateResult *
compile_result(AggregationPlan *plan, Expr *expr, PlanState *parent)
{
	Layout *layout = ((Grouping *) linitial(plan->groupings))->layout;
	Aggref *aggref;
	TargetEntry *entry;
	Node *argument;
	int source;

	if (!IsA(expr, Aggref) || !aggregate_needs_distinct((Aggref *) expr))
	{
		plan->first_reader = MAIN_GROUPING;
		return result_create(expr, INPUT_SOURCE, layout, parent);
	}
	aggref = (Aggref *) copyObject(expr);
	argument = (Node *) filtered_argument(aggref);
	source = find_distinct_grouping(
		plan, (Expr *) argument, linitial_node(SortGroupClause, aggref->aggdistinct)->eqop, parent);
	entry = linitial(aggref->args);
	entry->expr = (Expr *) makeVar(OUTER_VAR, list_length(plan->spec.keys) + 1, exprType(argument),
								   exprTypmod(argument), exprCollation(argument), 0);
	aggref->aggfilter = NULL;
	return result_create((Expr *) aggref, source, layout, parent);
}

AggregationPlan *
aggregation_compile(const AggregationSpec *spec, PlanState *parent)
{
	AggregationPlan *plan = palloc0(sizeof(AggregationPlan));
	ListCell *cell;

	plan->spec = *spec;
	add_grouping(plan, parent);

	/* Every group turns up among the distinct values, since those include NULL. */
	plan->first_reader = spec->results != NIL ? MAIN_GROUPING + 1 : MAIN_GROUPING;
	foreach(cell, spec->results)
		plan->results = lappend(plan->results, compile_result(plan, lfirst(cell), parent));
	return plan;
}

static List *
split_groupings(const AggregationPlan *plan, const JoinSpec *join, List *outputs, PlanState *parent)
{
	List *splits = NIL;
	ListCell *cell;

	for_each_from(cell, plan->groupings, plan->first_reader)
	{
		SplitGrouping *split = grouping_split(lfirst(cell), join, outputs, parent);

		if (split == NULL)
			return NIL;
		splits = lappend(splits, split);
	}
	return splits;
}

void
aggregation_read_join(AggregationPlan *plan, const JoinSpec *join, List *outputs,
					  bool may_preaggregate, PlanState *parent)
{
	if (may_preaggregate)
		plan->splits = split_groupings(plan, join, outputs, parent);
	plan->can_recall =
		plan->splits == NIL &&
		grouping_is_by_build(list_nth(plan->groupings, plan->first_reader), join, outputs);
}

static void
shared_init(void *root, void *ngroupers)
{
	AggregationShared *shared = root;

	BarrierInit(&shared->barrier, 0);
	for (int i = 0; i < *(int *) ngroupers; i++)
		pg_atomic_init_u64(&shared->meetings[i], 0);
}

/* A grouping without keys has one group, and needs no share of the budget. */
static void
create_groupers(Aggregation *self, Team *team, PreaggregateCounts *counts)
{
	const AggregationPlan *plan = self->plan;
	int nshares = self->ngroupers - (plan->spec.keys == NIL);
	Size budget = memory_budget();
	Size join_budget = 0;

	team->block_quota = budget / 8;
	team->dictionary_quota = budget / 25;
	budget -= team->block_quota + team->dictionary_quota;
	if (plan->splits != NIL)
		join_budget = nshares > 0 ? budget / 2 : budget;
	else if (plan->can_recall)
		join_budget = budget / 4;
	self->groupers = palloc(sizeof(Grouper *) * self->ngroupers);
	for (int i = 0; i < self->ngroupers; i++)
	{
		const Grouping *grouping = list_nth(plan->groupings, i);
		Size share = grouping->nkeys > 0 ? (budget - join_budget) / nshares : budget / 16;

		self->groupers[i] = grouper_create(grouping, team, &self->shared->meetings[i], share);
	}
	if (plan->splits != NIL)
		self->reducer = preaggregator_create(plan->splits, self->groupers + plan->first_reader,
											 join_budget, counts);
	if (plan->can_recall)
		self->recall = recall_create(list_nth(plan->groupings, plan->first_reader),
									 self->groupers[plan->first_reader], join_budget);
}

Aggregation *
aggregation_start(const AggregationPlan *plan, Team *team, PreaggregateCounts *counts)
{
	Aggregation *self = palloc0(sizeof(Aggregation));
	int nkeys = list_length(plan->spec.keys);
	int nresults = list_length(plan->results);

	self->plan = plan;
	self->ngroupers = list_length(plan->groupings);
	self->shared = team_root(
		team, offsetof(AggregationShared, meetings) + sizeof(pg_atomic_uint64) * self->ngroupers,
		shared_init, &self->ngroupers);
	create_groupers(self, team, counts);
	self->keys = palloc(sizeof(Vector) * (nkeys + 1));
	self->output = batch_create(nkeys + nresults);
	self->result_buffers = palloc(sizeof(VectorBuffer) * nresults);
	self->result_context =
		AllocSetContextCreate(CurrentMemoryContext, "aggregate results", 0, 8 * 1024, 64 * 1024);
	return self;
}

JoinReducer *
aggregation_reducer(const Aggregation *self)
{
	return self->reducer;
}

static void
add_rows(Aggregation *self, Grouper *grouper, const uint32 *groups, int source, const Batch *batch)
{
	GroupedRows input = {batch, all_rows, batch->nrows, groups,
						 .one_group = self->plan->spec.keys == NIL};

	states_update(grouper_states(grouper), source, &input);
	grouper_end_rows(grouper, batch->nrows);
}

static const uint32 *
begin_input_rows(Aggregation *self, int grouping, const Batch *batch)
{
	const uint32 *groups = NULL;

	if (self->recall != NULL && grouping == self->plan->first_reader)
		groups = recall_begin_rows(self->recall, batch);
	if (groups != NULL)
		return groups;
	grouping_eval_keys(list_nth(self->plan->groupings, grouping), batch, all_rows, batch->nrows,
					   self->keys, NULL);
	return grouper_begin_rows(self->groupers[grouping], self->keys, batch->nrows);
}

void
aggregation_consume(Aggregation *self, Source *input)
{
	const AggregationPlan *plan = self->plan;
	const Batch *batch;

	if (BarrierAttach(&self->shared->barrier) != PHASE_INPUT)
		return;
	if (plan->spec.has_total)
		grouper_begin_rows(self->groupers[MAIN_GROUPING], NULL, 1);
	while ((batch = input->next(input)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		for (int i = plan->first_reader; i < self->ngroupers; i++)
			add_rows(self, self->groupers[i], begin_input_rows(self, i, batch), INPUT_SOURCE,
					 batch);
	}
}

static void
feed_distinct_values(Aggregation *self, int source)
{
	Grouper *grouper = self->groupers[MAIN_GROUPING];
	GroupRange range;

	while (grouper_next(self->groupers[source], &range))
	{
		Batch batch = {range.count, list_length(self->plan->spec.keys) + 1,
					   unconstify(Vector *, range.keys)};

		CHECK_FOR_INTERRUPTS();
		add_rows(self, grouper, grouper_begin_rows(grouper, range.keys, range.count), source,
				 &batch);
	}
	grouper_release(self->groupers[source]);
	self->groupers[source] = NULL;
}

static void
complete_groups(Aggregation *self)
{
	Barrier *barrier = &self->shared->barrier;
	Phase last_phase = self->ngroupers > 1 ? PHASE_DISTINCT : PHASE_INPUT;

	if (last_phase == PHASE_DISTINCT && BarrierPhase(barrier) == PHASE_INPUT)
	{
		for (int i = MAIN_GROUPING + 1; i < self->ngroupers; i++)
			grouper_end_input(self->groupers[i]);
		BarrierArriveAndWait(barrier, PG_WAIT_EXTENSION);
	}
	if (BarrierPhase(barrier) == (int) last_phase)
	{
		for (int i = MAIN_GROUPING + 1; i < self->ngroupers; i++)
			feed_distinct_values(self, i);
		grouper_end_input(self->groupers[MAIN_GROUPING]);
		BarrierArriveAndWait(barrier, PG_WAIT_EXTENSION);
	}
	BarrierDetach(barrier);
}

Batch *
aggregation_next(Aggregation *self)
{
	int nkeys = list_length(self->plan->spec.keys);
	Batch *output = self->output;
	MemoryContext previous;
	GroupRange range;

	if (!self->is_emitting)
		complete_groups(self);
	self->is_emitting = true;
	if (!grouper_next(self->groupers[MAIN_GROUPING], &range))
		return NULL;

	MemoryContextReset(self->result_context);
	previous = MemoryContextSwitchTo(self->result_context);
	output->nrows = range.count;
	memcpy(output->columns, range.keys, sizeof(Vector) * nkeys);
	for (int i = 0; i < list_length(self->plan->results); i++)
		output->columns[nkeys + i] =
			result_compute(list_nth(self->plan->results, i), range.states, range.first, range.count,
						   &self->result_buffers[i]);
	MemoryContextSwitchTo(previous);
	return output;
}

void
aggregation_stop(Aggregation *self)
{
	for (int i = 0; i < self->ngroupers; i++)
	{
		if (self->groupers[i] != NULL)
			grouper_release(self->groupers[i]);
	}
}
