import { serve } from '../../runtime/remote.js';
import { explain, TransformersModel } from './model.js';

serve(() => new TransformersModel(), explain);
