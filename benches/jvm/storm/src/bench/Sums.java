package bench;

import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.apache.storm.task.IMetricsContext;
import org.apache.storm.trident.state.State;
import org.apache.storm.trident.state.StateFactory;
import org.apache.storm.trident.testing.MemoryMapState;

/** As {@code MemoryMapState.Factory}, but its states can be read when the clock has stopped. */
final class Sums implements StateFactory {
    private static final Queue<MemoryMapState<Number>> STATES = new ConcurrentLinkedQueue<>();

    @Override
    public State makeState(Map<String, Object> settings, IMetricsContext metrics, int task, int tasks) {
        var state = new MemoryMapState<Number>(UUID.randomUUID().toString());
        STATES.add(state);
        return state;
    }

    static void moveTo(Map<String, Long> answer) {
        for (MemoryMapState<Number> state; (state = STATES.poll()) != null; ) {
            state.getTuples().forEachRemaining(row -> {
                List<Object> key = row.subList(0, row.size() - 1);
                answer.put(
                        key.stream().map(String::valueOf).collect(Collectors.joining(",")),
                        ((Number) row.get(key.size())).longValue());
            });
        }
    }
}
