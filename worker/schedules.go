package worker

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/workflows"
)

// recheckSchedules is how soon a schedule that Temporal has lost is made again.
const recheckSchedules = time.Hour

// schedules keeps a Temporal Schedule for each institution in line with its settings.
type schedules struct {
	*Worker
	applied   map[id.Institution]reconcile.ReconciliationSettings
	appliedAt time.Time
}

func (s *schedules) apply(ctx context.Context) error {
	if !s.Launcher.Connected() {
		return nil
	}
	if time.Since(s.appliedAt) > recheckSchedules {
		s.applied, s.appliedAt = map[id.Institution]reconcile.ReconciliationSettings{}, time.Now()
	}
	all, err := s.Activities.Reconciler.AllSettings(ctx)
	for institution, settings := range all {
		if reflect.DeepEqual(s.applied[institution], settings) {
			continue
		}
		failure := s.applyOne(ctx, institution, settings.Calendar)
		if failure == nil {
			// A new first day, or a time without a schedule, need not wait for the next cut-off.
			_, failure = s.Activities.Reconciler.OpenDays(ctx, institution, time.Now())
		}
		if err = errors.Join(err, failure); failure == nil {
			s.applied[institution] = settings
		}
	}
	return err
}

func (s *schedules) applyOne(ctx context.Context, institution id.Institution, c calendar.Calendar) error {
	if created, err := CreateSchedule(ctx, s.Client, institution, c); created || err != nil {
		return err
	}
	name, spec := workflows.ScheduleID(institution), atEachCutOff(c, time.Now())
	return s.Client.ScheduleClient().GetHandle(ctx, name).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			in.Description.Schedule.Spec = &spec
			return &client.ScheduleUpdate{Schedule: &in.Description.Schedule}, nil
		},
	})
}

// CreateSchedule makes the schedule that closes an institution's days. It leaves one that exists as it is.
func CreateSchedule(ctx context.Context, temporalClient client.Client, institution id.Institution, c calendar.Calendar) (created bool, err error) {
	name := workflows.ScheduleID(institution)
	_, err = temporalClient.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID: name, Spec: atEachCutOff(c, time.Now()), Overlap: enums.SCHEDULE_OVERLAP_POLICY_ALLOW_ALL, CatchupWindow: 365 * 24 * time.Hour,
		Action: &client.ScheduleWorkflowAction{ID: name, Workflow: workflows.CloseDayType, Args: []any{institution}, TaskQueue: workflows.TaskQueue},
	})
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return false, nil
	}
	return err == nil, err
}

// atEachCutOff fires at the end of each business day. A day that ends at midnight does so on the next date.
func atEachCutOff(c calendar.Calendar, now time.Time) client.ScheduleSpec {
	hour, minute := c.CutOffClock()
	later := hour / 24
	only := func(value int) []client.ScheduleRange { return []client.ScheduleRange{{Start: value}} }
	daily := client.ScheduleCalendarSpec{Hour: only(hour % 24), Minute: only(minute)}
	for weekday := range time.Weekday(7) {
		if !slices.Contains(c.Weekend, weekday.String()) {
			daily.DayOfWeek = append(daily.DayOfWeek, only((int(weekday)+later)%7)...)
		}
	}
	spec := client.ScheduleSpec{Calendars: []client.ScheduleCalendarSpec{daily}, TimeZoneName: c.Zone}
	for _, holiday := range c.Holidays {
		if today := c.Date(now); holiday >= today.Add(-1) && holiday < today.Add(400) {
			year, month, day := holiday.Add(later).Midnight().Date()
			spec.Skip = append(spec.Skip, client.ScheduleCalendarSpec{Hour: daily.Hour, Minute: daily.Minute, Year: only(year), Month: only(int(month)), DayOfMonth: only(day)})
		}
	}
	return spec
}
