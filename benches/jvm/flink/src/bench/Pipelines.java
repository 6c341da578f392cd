package bench;

import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.connector.file.src.FileSource;
import org.apache.flink.connector.file.src.reader.StreamFormat;
import org.apache.flink.connector.file.src.reader.TextLineInputFormat;
import org.apache.flink.core.fs.Path;
import org.apache.flink.formats.csv.CsvReaderFormat;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.annotation.JsonPropertyOrder;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.windowing.WindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** The programs for Flink's DataStream API. Each starts the clock in its first function. */
public final class Pipelines {
    private static final TypeInformation<Tuple2<String, Long>> SUM = Types.TUPLE(Types.STRING, Types.LONG);
    private static final TypeInformation<Tuple3<Long, Long, Long>> EVENT =
            Types.TUPLE(Types.LONG, Types.LONG, Types.LONG);

    @JsonPropertyOrder({"id", "customer", "country", "quantity", "cents"})
    public static class Order {
        public long id;
        public int customer;
        public String country;
        public int quantity;
        public long cents;
    }

    private Pipelines() {}

    static DataStream<Tuple2<String, Long>> of(StreamExecutionEnvironment flink, Job job) {
        return job.tuned() ? tuned(flink, job) : switch (job.workload()) {
            case WORD_COUNT -> wordCount(read(flink, job, new TextLineInputFormat()));
            case CSV_SUM -> csvSum(read(flink, job, CsvReaderFormat.forPojo(Order.class)));
            case WINDOW -> window(events(flink, job));
        };
    }

    private static DataStream<Tuple2<String, Long>> wordCount(DataStream<String> lines) {
        return lines.<Tuple2<String, Long>>flatMap((line, out) -> {
                    Run.current().start();
                    for (String word : line.split(" ")) {
                        out.collect(Tuple2.of(word, 1L));
                    }
                }, SUM)
                .keyBy(count -> count.f0)
                .sum(1);
    }

    private static DataStream<Tuple2<String, Long>> csvSum(DataStream<Order> orders) {
        return orders.<Tuple2<String, Long>>flatMap((order, out) -> {
                    Run.current().start();
                    if (order.quantity > 1) {
                        out.collect(Tuple2.of(order.country, order.cents));
                    }
                }, SUM)
                .keyBy(total -> total.f0)
                .sum(1);
    }

    private static DataStream<Tuple2<String, Long>> window(DataStream<Tuple3<Long, Long, Long>> events) {
        WindowFunction<Tuple3<Long, Long, Long>, Tuple2<String, Long>, Long, TimeWindow> label =
                (key, window, sum, out) ->
                        out.collect(Tuple2.of(window.getStart() + "," + key, sum.iterator().next().f2));
        return events.assignTimestampsAndWatermarks(
                        WatermarkStrategy.<Tuple3<Long, Long, Long>>forMonotonousTimestamps()
                                .withTimestampAssigner((event, previous) -> event.f0))
                .keyBy(event -> event.f1)
                .window(TumblingEventTimeWindows.of(Duration.ofMillis(Workload.WINDOW_MS)))
                .reduce((a, b) -> Tuple3.of(a.f0, a.f1, a.f2 + b.f2), label, SUM);
    }

    private static DataStream<Tuple2<String, Long>> tuned(StreamExecutionEnvironment flink, Job job) {
        return workerNumbers(flink, job)
                .<Tuple2<String, Long>>flatMap((worker, out) -> {
                    Run.current().start();
                    HotLoops.sumShare(Run.current().job, worker, (key, sum) -> out.collect(Tuple2.of(key, sum)));
                }, SUM)
                .keyBy(sum -> sum.f0)
                .sum(1);
    }

    private static <T> DataStream<T> read(StreamExecutionEnvironment flink, Job job, StreamFormat<T> format) {
        FileSource<T> files = FileSource.forRecordStreamFormat(format, new Path(job.folder().toUri())).build();
        return flink.fromSource(files, WatermarkStrategy.noWatermarks(), "files");
    }

    /** Workers take the parts in turn, so each one's events are in time order, and close to the others'. */
    private static DataStream<Tuple3<Long, Long, Long>> events(StreamExecutionEnvironment flink, Job job) {
        return workerNumbers(flink, job).flatMap(Pipelines::emitShare, EVENT);
    }

    private static void emitShare(int worker, Collector<Tuple3<Long, Long, Long>> out) {
        Run run = Run.current();
        run.start();
        for (int part = worker; part < run.job.parts().size(); part += run.job.workers()) {
            long[] events = run.job.events().get(part);
            for (int at = 0; at < events.length; at += 3) {
                out.collect(Tuple3.of(events[at], events[at + 1], events[at + 2]));
            }
        }
    }

    /** Gives each task its own number. A source alone would let the first task to start take them all. */
    private static DataStream<Integer> workerNumbers(StreamExecutionEnvironment flink, Job job) {
        return flink.fromSequence(0, job.workers() - 1)
                .setParallelism(1)
                .map(Long::intValue, Types.INT)
                .setParallelism(1)
                .partitionCustom((Integer worker, int tasks) -> worker, worker -> worker);
    }
}
