/*
 * append.c
 *		Read the members of an Append, one after another.
 *
 * In a parallel plan every participant visits every member, and the members
 * themselves share out their rows.
 */
#include "postgres.h"

#include <math.h>

#include "executor/execPartition.h"
#include "executor/executor.h"
#include "storage/bufmgr.h"

#include "batch/heap/scan.h"

typedef struct Member
{
	PlanState *node;
	Source *scan; /* NULL unless it is a sequential scan */
	Source *output;
	double end_block; /* if the members' pages were laid end to end */
} Member;

typedef struct AppendSource
{
	Source source;
	PlanState *node;
	int nmembers;
	Member *members;
	int current;
	Member *sampled; /* the latest to be, if the members have been measured */
} AppendSource;

static bool
append_is_supported(AppendState *node)
{
	/* A Parallel Append gives each member that is not partial to just one participant. */
	return node->as_nplans > 0 && node->as_nasyncplans == 0 &&
		   !(node->as_prune_state && node->as_prune_state->do_exec_prune) &&
		   !(node->ps.plan->parallel_aware && node->as_first_partial_plan > 0);
}

static double
rows_counted(const Member *member)
{
	return member->node->instrument ? member->node->instrument->tuplecount : 0;
}

static Batch *
append_next(Source *source)
{
	AppendSource *self = (AppendSource *) source;
	Instrumentation *instrument = self->node->instrument;
	Batch *batch = NULL;
	double nrows = 0;

	if (self->sampled != NULL)
		scan_source_end_sample(self->sampled->scan);
	rescan_if_changed(self->node);
	if (instrument != NULL)
		InstrStartNode(instrument);
	while (batch == NULL && self->current < self->nmembers)
	{
		Member *member = &self->members[self->current];

		rescan_if_changed(member->node);
		nrows -= rows_counted(member);
		batch = member->output->next(member->output);
		nrows += rows_counted(member);
		self->current += batch == NULL;
	}
	if (instrument != NULL)
		InstrStopNode(instrument, nrows);
	return batch;
}

/* An empty member counts as one page, so that the total is never zero. */
static void
measure_members(AppendSource *self)
{
	double nblocks = 0;

	for (int i = 0; i < self->nmembers; i++)
	{
		Relation relation = ((ScanState *) self->members[i].node)->ss_currentRelation;
		BlockNumber size = RelationGetNumberOfBlocks(relation);

		nblocks += Max(size, 1);
		self->members[i].end_block = nblocks;
	}
}

/* A batch comes from one relation, so each member gets a run of the steps, to suit its size. */
static Batch *
append_sample(Source *source, int step, int nsteps, double *share)
{
	AppendSource *self = (AppendSource *) source;
	Member *member = self->members;
	double start_block = 0;
	double member_share = 0;
	double nblocks;
	int first_step = 0;
	int end_step;
	Batch *batch;

	rescan_if_changed(self->node);
	if (self->sampled == NULL)
		measure_members(self);
	nblocks = self->members[self->nmembers - 1].end_block;
	while ((end_step = (int) rint(member->end_block / nblocks * nsteps)) <= step)
	{
		first_step = end_step;
		start_block = member->end_block;
		member++;
	}

	if (self->sampled != NULL && self->sampled != member)
		scan_source_end_sample(self->sampled->scan);
	self->sampled = member;
	batch = member->output->sample(member->output, step - first_step, end_step - first_step,
								   &member_share);
	*share += member_share * (member->end_block - start_block) / nblocks;
	return batch;
}

static void
append_reset(Source *source)
{
	AppendSource *self = (AppendSource *) source;

	for (int i = 0; i < self->nmembers; i++)
		self->members[i].output->reset(self->members[i].output);
	self->current = 0;
	self->sampled = NULL;
}

static void
append_add_filter(Source *source, KeyFilter *filter, const int *columns)
{
	AppendSource *self = (AppendSource *) source;

	for (int i = self->current; i < self->nmembers; i++)
	{
		if (self->members[i].scan != NULL)
			self->members[i].output->add_filter(self->members[i].output, filter, columns);
	}
}

static Source *
append_source_create(AppendState *node, SourceOpener open_other)
{
	AppendSource *self = palloc0(sizeof(AppendSource));

	self->source = (Source){append_next, append_reset, append_sample, append_add_filter};
	self->node = &node->ps;
	self->nmembers = node->as_nplans;
	self->members = palloc0(sizeof(Member) * self->nmembers);
	for (int i = 0; i < self->nmembers; i++)
	{
		Member *member = &self->members[i];

		member->node = node->appendplans[i];
		if (scan_is_supported(member->node))
		{
			member->scan = scan_source_create(member->node);
			member->output = scan_source_project(member->scan);
		}
		else
		{
			member->output = open_other(member->node);
			self->source.sample = NULL;
		}
	}
	return &self->source;
}

Source *
heap_source_create(PlanState *plan, SourceOpener open_other)
{
	if (scan_is_supported(plan))
		return scan_source_project(scan_source_create(plan));
	if (IsA(plan, AppendState) && append_is_supported((AppendState *) plan))
		return append_source_create((AppendState *) plan, open_other);
	return NULL;
}
