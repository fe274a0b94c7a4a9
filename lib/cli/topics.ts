import path from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { ImageClassifier } from '../classification/image-classifier.js';
import { RegionClassifier } from '../classification/regions.js';
import { processItems } from '../image/source.js';
import { figure } from '../report/evaluation-page.js';
import { topicsPage, type TopicView } from '../report/topic-pages.js';
import { checkModelTarget } from '../formats/container.js';
import { misuse, VisualWordsError } from '../runtime/errors.js';
import { pick, whole } from '../runtime/options.js';
import { mapAll } from '../runtime/streams.js';
import type { TopicMap } from '../topics/documents.js';
import {
  IMAGE_TOPIC_SETTINGS,
  PRIOR,
  type TopicOptions,
  type TopicPrior,
} from '../topics/settings.js';
import { TopicModel } from '../topics/topic-model.js';
import { answered, type Invocation, listImages, onRun, writePage } from './command.js';
import { addSettings } from './flags.js';
import { kindOf } from './models.js';

interface TopicFlags extends Omit<TopicOptions, 'model'> {
  method?: TopicPrior[];
  model?: string[];
  out?: string;
  html?: string;
  show?: number;
}

const PAGE_SETTINGS = { show: whole(48, 1, 1e4, 'most images on the page, evenly spread') };

async function loadTopics(file: string): Promise<TopicModel> {
  const kind = await kindOf(file);
  const Holder = [ImageClassifier, RegionClassifier].find(({ KIND }) => KIND === kind);
  const model = Holder ? (await Holder.load(file)).topicModel : await TopicModel.load(file);
  if (model?.vocabulary) return model;
  throw new VisualWordsError('WRONG_KIND', 'this model has no topics of images', { file });
}

async function modelsOf({
  args,
  flags,
  terminal,
}: Invocation<TopicFlags>): Promise<{ name: string; model: TopicModel }[]> {
  const options = pick(IMAGE_TOPIC_SETTINGS, flags);
  if (flags.model) {
    const [stray] = Object.keys(options);
    if (stray !== undefined)
      throw misuse(TypeError, `${stray} cannot be changed in a trained model`);
    return mapAll(flags.model, 1, async (file) => ({
      name: path.basename(file),
      model: await loadTopics(file),
    }));
  }
  const { method: methods = [PRIOR.fallback], out } = flags;
  if (out !== undefined && methods.length > 1)
    throw misuse(TypeError, '--out saves one model, so it takes one --method');
  if (out !== undefined) await checkModelTarget(out);
  return mapAll(methods, 1, async (name) => {
    const model = await TopicModel.train(args, { ...options, model: name, ...terminal.job });
    if (out !== undefined) await model.save(out);
    return { name, model };
  });
}

function summary({ theta }: TopicMap): string {
  const largest = Array.from(theta, (share, topic) => ({ share, topic })).sort(
    (a, b) => b.share - a.share,
  );
  return largest
    .slice(0, 3)
    .map(({ share, topic }) => `topic ${topic} ${figure(share)}`)
    .join(', ');
}

async function topics(invocation: Invocation<TopicFlags>): Promise<void> {
  const { args, flags, terminal } = invocation;
  const [images, models] = [await listImages(args), await modelsOf(invocation)];
  const every = Math.ceil(images.length / (flags.show ?? PAGE_SETTINGS.show.fallback));
  const views: TopicView[] = models.map(({ name }) => ({ name, maps: [] }));
  const ids: string[] = [];
  const job = { signal: terminal.job.signal };
  const outcomes = processItems(images, job, 'inferring', async ({ id }) => ({
    maps: await mapAll(models, 1, ({ model }) => model.infer(id, job)),
  }));
  let seen = 0;
  for await (const { id: image, maps } of answered(outcomes, terminal)) {
    const shown = seen++ % every === 0;
    if (shown) ids.push(image);
    maps.forEach((map, i) => {
      const { name, maps: kept } = views[i] as TopicView;
      if (shown) kept.push(map);
      terminal.print(
        { image, model: name, ...map, theta: [...map.theta], topics: [...map.topics] },
        `${image}, ${name}: ${summary(map)}`,
      );
    });
  }
  await writePage(flags.html, () =>
    topicsPage(
      ids,
      views,
      Object.fromEntries(models.map(({ name, model }) => [name, model.settings])),
    ),
  );
}

function parseMethods(text: string): TopicPrior[] {
  try {
    return text.split(',').map((name) => PRIOR.check(name, 'Each'));
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

export function addCommands(program: Command): void {
  const command = program
    .command('topics')
    .description('find the topics of images, with trained models or with ones learned from them')
    .argument('<image...>', 'images, or folders of them')
    .option(
      '--method <name,...>',
      `learn these: lda, mrf, mtrf (default: ${PRIOR.fallback})`,
      parseMethods,
    )
    .option('--out <file>', 'save the learned model')
    .addOption(
      new Option('--model <file>', 'use this trained model; may be repeated')
        .argParser((file, files?: string[]) => [...(files ?? []), file])
        .conflicts(['method', 'out']),
    )
    .option('--html <file>', 'write a page of topic maps and typical patches');
  addSettings(command, 'Options', PAGE_SETTINGS);
  onRun(addSettings(command, 'Learning', IMAGE_TOPIC_SETTINGS), topics);
}
